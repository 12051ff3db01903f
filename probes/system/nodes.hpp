#pragma once

#include "model/system.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// The GPUs' files in /dev, and whether this process may open them.
Fact<std::vector<DeviceNode>> probe_device_nodes(const Host& host);

}  // namespace gpudoctor
