// The probes that read Linux's /proc, /sys and /etc, on this machine or in an image.
#pragma once

#include "model/pci.hpp"
#include "model/system.hpp"
#include "os/host.hpp"

namespace gpudoctor {

Cpu probe_cpu(const Host& host);
Memory probe_memory(const Host& host);
Os probe_os(const Host& host);
Identity probe_identity(const Host& host);
bool is_gvisor(const Host& host);
// Container, WSL and board. Needs system.os.
void probe_surroundings(const Host& host, SystemFacts& system);
Kernel probe_kernel(const Host& host, const Os& os);
Fact<std::vector<DeviceNode>> probe_device_nodes(const Host& host);
Pci probe_pci(const Host& host);

}  // namespace gpudoctor
