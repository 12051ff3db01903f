#pragma once

#include "model/amd.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {

// The system's ROCm: its release, who built it, and the cards that it has code for.
void probe_rocm(const Host& host, const LibrarySearch& search, Amd& amd);
// The same of the HIP SDK on Windows.
void probe_hip_sdk(const Host& host, Amd& amd);

}  // namespace gpudoctor
