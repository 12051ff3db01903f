#pragma once

#include "probes/bench/backends/native_kernels.hpp"

namespace gpudoctor {

std::unique_ptr<KernelBackend> open_native(const DeviceTraits& cpu, const NativeKernels& kernels);

// Tells `on_context` the CUresult of creating the context.
std::unique_ptr<KernelBackend> open_cuda(int ordinal, const std::function<void(int status)>& on_context);

// OpenCL tells neither free memory nor, on a CPU, the true cache: `known` has them where another source does.
std::unique_ptr<KernelBackend> open_opencl(int platform, int device, const DeviceTraits& known);

}  // namespace gpudoctor
