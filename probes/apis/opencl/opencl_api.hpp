// OpenCL through the ICD loader, for use inside a worker.
#pragma once

#include <CL/cl.h>

#include "model/opencl.hpp"
#include "os/host.hpp"
#include "probes/apis/entry.hpp"

namespace gpudoctor {

struct OpenclApi {
  template <class Signature>
  using Call = Entry<Signature, CL_INVALID_OPERATION>;

  Library library;
  Call<cl_int(cl_uint, cl_platform_id*, cl_uint*)> platform_ids{library, "clGetPlatformIDs"};
  Call<cl_int(cl_platform_id, cl_platform_info, std::size_t, void*, std::size_t*)> platform_info{library,
                                                                                                 "clGetPlatformInfo"};
  Call<cl_int(cl_platform_id, cl_device_type, cl_uint, cl_device_id*, cl_uint*)> device_ids{library, "clGetDeviceIDs"};
  Call<cl_int(cl_device_id, cl_device_info, std::size_t, void*, std::size_t*)> device_info{library, "clGetDeviceInfo"};

  // In the order of Icd::platforms and OpenclPlatform::devices.
  std::vector<cl_platform_id> platforms() const;
  std::vector<cl_device_id> devices(cl_platform_id platform) const;

  std::string text(cl_platform_id platform, cl_platform_info key) const;
  std::string text(cl_device_id device, cl_device_info key) const;
  template <class Value>
  std::optional<Value> value(cl_device_id device, cl_device_info key) const {
    Value result{};
    if (device_info(device, key, sizeof result, &result, nullptr) != CL_SUCCESS) return std::nullopt;
    return result;
  }
};

Fact<Library> open_opencl_loader();

}  // namespace gpudoctor
