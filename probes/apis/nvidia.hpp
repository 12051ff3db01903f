// Asks CUDA and NVML what they see, each in a worker of its own. No context is created.
#pragma once

#include "model/nvidia.hpp"
#include "model/system.hpp"
#include "os/host.hpp"

namespace gpudoctor {

std::vector<StuckCall> ask_nvidia_drivers(const Host& host, Nvidia& nvidia, double deadline);

void cuda_worker(const std::string& request);
void nvml_worker(const std::string& request);
// Opens every card, and waits to be ended.
void nvml_client_worker(const std::string& request);

}  // namespace gpudoctor
