#pragma once

#include "model/amd.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {

// The GPUs that the kernel's compute driver offers, and the installed ROCm.
Amd probe_amd(const Host& host, const LibrarySearch& search);

}  // namespace gpudoctor
