#pragma once

#include "model/facts.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// The known GPU programs on PATH; in an image, in the usual folders. None is run.
std::vector<NativeProgram> probe_programs(const Host& host);

}  // namespace gpudoctor
