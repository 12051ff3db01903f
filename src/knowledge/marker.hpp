// The conditions on a Python package's requirements (PEP 508).
#pragma once

#include <map>

#include "base/text.hpp"

namespace gpudoctor {

// `values` has sys_platform, python_version and the like. Empty if the answer depends on one that it lacks, or if the
// text is no marker.
std::optional<bool> marker_holds(std::string_view marker, const std::map<std::string, std::string>& values);

}  // namespace gpudoctor
