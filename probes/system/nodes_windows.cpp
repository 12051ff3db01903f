#include "probes/system/nodes.hpp"

namespace gpudoctor {

Fact<std::vector<DeviceNode>> probe_device_nodes(const Host& /*host*/) { return {{}, "Windows"}; }

}  // namespace gpudoctor
