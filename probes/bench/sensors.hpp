// What a card says about itself while it works.
#pragma once

#include <functional>

#include "os/host.hpp"
#include "probes/bench/job.hpp"

namespace gpudoctor {

// Inside a worker. Empty when the device has no sensors that we can read.
std::function<GpuState()> open_sensors(const KernelJob& job);

// Wakes the card if it sleeps.
GpuState read_amdgpu_state(const Host& host, const std::string& pci_address);

}  // namespace gpudoctor
