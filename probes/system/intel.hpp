#pragma once

#include "model/intel.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {

// The kernel's side, i915 or xe, is the card's bound module, and Intel's OpenCL is an ICD like any other.
inline Intel probe_intel(const LibrarySearch& search) { return {search.find_sound("libze_intel_gpu.so.1")}; }

}  // namespace gpudoctor
