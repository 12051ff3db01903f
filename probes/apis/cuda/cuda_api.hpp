// The CUDA driver API, for use inside a worker.
#pragma once

#include <cuda.h>

#include "probes/apis/apis.hpp"

namespace gpudoctor {

// Symbol names are literal: the header's macros pick versions that old drivers lack.
struct CudaApi {
  template <class Signature>
  using Call = Entry<Signature, CUDA_ERROR_NOT_FOUND>;

  Library library;
  Call<CUresult(unsigned)> init{library, "cuInit"};
  Call<CUresult(int*)> driver_version{library, "cuDriverGetVersion"};
  Call<CUresult(int*)> device_count{library, "cuDeviceGetCount"};
  Call<CUresult(CUdevice*, int)> device_at{library, "cuDeviceGet"};
  Call<CUresult(char*, int, CUdevice)> device_name{library, "cuDeviceGetName"};
  Call<CUresult(int*, CUdevice_attribute, CUdevice)> device_attribute{library, "cuDeviceGetAttribute"};
  Call<CUresult(char*, int, CUdevice)> device_pci_bus_id{library, "cuDeviceGetPCIBusId"};
  Call<CUresult(CUuuid*, CUdevice)> device_uuid{library, "cuDeviceGetUuid"};
  Call<CUresult(std::size_t*, CUdevice)> device_memory{library, "cuDeviceTotalMem_v2"};

  std::optional<int> attribute(CUdevice device, CUdevice_attribute which) const;
};

void cuda_worker(const std::string& request);
std::unique_ptr<KernelBackend> open_cuda(const KernelJob& job);

}  // namespace gpudoctor
