// What files say about NVIDIA's driver and toolkits.
#pragma once

#include "model/facts.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {

// What Linux's files say about NVIDIA's driver, before any call can change it.
Nvidia probe_nvidia_files(const Host& host, const LibrarySearch& search);

// Looks for the service where there are NVSwitches on the bus, or where CUDA says that it waits for one.
void probe_fabric_manager(const Host& host, Facts& facts);

// 535.183.01 for libcuda.so.535.183.01.
std::optional<std::string> driver_version_of_file(const std::string& path);

// The installed CUDA toolkits and host compilers. It runs one only when its files do not give its version.
Toolkits probe_toolkits(const Host& host, double deadline);

}  // namespace gpudoctor
