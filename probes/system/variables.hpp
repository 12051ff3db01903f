#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// The variables that bear on GPU work. Each is listed by its whole name: NVIDIA_* would take in NVIDIA_API_KEY.
Fact<Environment> probe_variables(const Host& host);

}  // namespace gpudoctor
