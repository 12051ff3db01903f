#pragma once

#include "model/toolkit.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// The installed CUDA toolkits and host compilers. It runs one only when its files do not give its version.
Toolkits probe_toolkits(const Host& host, double deadline);

}  // namespace gpudoctor
