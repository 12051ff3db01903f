// The GPU code inside a library: NVIDIA's fat binaries and HIP's bundles. Only their headers are read.
#pragma once

#include "base/version.hpp"
#include "binary/binary.hpp"

namespace gpudoctor {

// The code of one source file for one target.
struct GpuImage {
  std::string target;      // sm_86, sm_90a, compute_120, gfx90a:xnack-
  std::uint64_t size = 0;  // uncompressed
  Version ptx_isa = {};
  bool zstd = false;
};

// The images of one source file.
using GpuUnit = std::vector<GpuImage>;

// Empty for a library without GPU code; `failed` when that code is corrupt or of an unknown version.
Fact<std::vector<GpuUnit>> read_gpu_units(const File& file, const Binary& binary);

bool has_nvidia_code(const Binary& binary);
bool has_hip_code(const Binary& binary);
// Whether its GPU code was moved out into .kpack archives, which leaves the section empty.
bool has_code_in_kpacks(const Binary& binary);

// Each throws Malformed.
std::vector<GpuUnit> read_nvidia_units(const File& file, const BinarySection& section);
std::vector<GpuUnit> read_hip_units(const File& file, const BinarySection& section);

struct GpuTargets {
  Strings supported;
  Strings partial;    // only a few kernels have them
  Version ptx_isa;    // the newest among the supported PTX
  bool zstd = false;  // most of the code is packed with it, which drivers unpack from CUDA 12.4 on
};

GpuTargets summarise_targets(const std::vector<GpuUnit>& units);

// The first CUDA release whose driver compiles this version of PTX.
Version cuda_for_ptx(const Version& isa);

}  // namespace gpudoctor
