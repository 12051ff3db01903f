// The kernels of probes/bench/source again, for the CPU: the same arguments and the same results.
#pragma once

#include "probes/bench/backend.hpp"

namespace gpudoctor {

struct NativeKernel {
  KernelSet set;
  const char* name;
  void (*run)(const KernelArgument* arguments, std::uint32_t first_item, std::uint32_t end_item);
  std::uint32_t width;
  std::uint32_t grain;  // items that are worth handing to another thread
};

struct NativeKernels {
  const char* instruction_set;
  std::uint32_t chains;
  const NativeKernel* begin;
  const NativeKernel* end;
};

// One for each instruction set that this CPU runs, the widest first.
std::vector<NativeKernels> native_kernels();
std::unique_ptr<KernelBackend> open_native(const DeviceTraits& cpu, const NativeKernels& kernels);

}  // namespace gpudoctor
