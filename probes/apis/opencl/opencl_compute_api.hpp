// The OpenCL 1.1 calls that run kernels.
#pragma once

#include "probes/apis/opencl/opencl_api.hpp"

namespace gpudoctor {

struct OpenclComputeApi : OpenclApi {
  template <class Handle, class... Arguments>
  using Create = Entry<Handle(Arguments..., cl_int*), nullptr>;
  template <class... Arguments>
  using Enqueue = Call<cl_int(cl_command_queue, Arguments..., cl_uint, const cl_event*, cl_event*)>;
  template <class... Arguments>
  using Info = Call<cl_int(Arguments..., std::size_t, void*, std::size_t*)>;

  Create<cl_context, const cl_context_properties*, cl_uint, const cl_device_id*, void*, void*> create_context{
      library, "clCreateContext"};
  Create<cl_command_queue, cl_context, cl_device_id, cl_command_queue_properties> create_queue{library,
                                                                                               "clCreateCommandQueue"};
  Create<cl_mem, cl_context, cl_mem_flags, std::size_t, void*> create_buffer{library, "clCreateBuffer"};
  Create<cl_program, cl_context, cl_uint, const char**, const std::size_t*> create_program{library,
                                                                                           "clCreateProgramWithSource"};
  Create<cl_kernel, cl_program, const char*> create_kernel{library, "clCreateKernel"};
  Create<void*, cl_command_queue, cl_mem, cl_bool, cl_map_flags, std::size_t, std::size_t, cl_uint, const cl_event*,
         cl_event*>
      map{library, "clEnqueueMapBuffer"};

  Call<cl_int(cl_program, cl_uint, const cl_device_id*, const char*, void*, void*)> build{library, "clBuildProgram"};
  Info<cl_program, cl_device_id, cl_program_build_info> build_info{library, "clGetProgramBuildInfo"};
  Info<cl_kernel, cl_device_id, cl_kernel_work_group_info> group_info{library, "clGetKernelWorkGroupInfo"};
  Info<cl_event, cl_profiling_info> profiling_info{library, "clGetEventProfilingInfo"};
  Call<cl_int(cl_kernel, cl_uint, std::size_t, const void*)> set_argument{library, "clSetKernelArg"};

  Enqueue<cl_kernel, cl_uint, const std::size_t*, const std::size_t*, const std::size_t*> launch{
      library, "clEnqueueNDRangeKernel"};
  Enqueue<cl_mem, cl_bool, std::size_t, std::size_t, const void*> write{library, "clEnqueueWriteBuffer"};
  Enqueue<cl_mem, cl_bool, std::size_t, std::size_t, void*> read{library, "clEnqueueReadBuffer"};
  Enqueue<cl_mem, void*> unmap{library, "clEnqueueUnmapMemObject"};
  Call<cl_int(cl_command_queue)> finish{library, "clFinish"};

  Call<cl_int(cl_context)> release_context{library, "clReleaseContext"};
  Call<cl_int(cl_command_queue)> release_queue{library, "clReleaseCommandQueue"};
  Call<cl_int(cl_mem)> release_buffer{library, "clReleaseMemObject"};
  Call<cl_int(cl_program)> release_program{library, "clReleaseProgram"};
  Call<cl_int(cl_kernel)> release_kernel{library, "clReleaseKernel"};
  Call<cl_int(cl_event)> release_event{library, "clReleaseEvent"};
};

}  // namespace gpudoctor
