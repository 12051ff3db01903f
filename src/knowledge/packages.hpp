// The Python packages that use a GPU, and the libraries that they need for it.
#pragma once

#include "knowledge/python_version.hpp"
#include "model/python.hpp"

namespace gpudoctor {

// Where a program differs from most, so that no rule needs its name.
// `any_cudnn`: it only warns of a cuDNN that is older than its own.
// `chooses_device`: its settings or its user's code choose the device, and not its build.
// `loader_workers`: its data loader passes batches through shared memory.
// `nvvm`: it is built with no CUDA, and compiles its kernels with the NVVM that it finds.
// `plugins`: its back ends are packages of their own.
GPUDOCTOR_ENUM(Trait, any_cudnn, chooses_device, loader_workers, nvvm, plugins)

// A row of programs.csv.
struct GpuPackage {
  std::string name;  // as imported
  std::string title;
  Strings distributions;  // patterns
  std::string extends;    // the framework that it is compiled against
  Strings binaries;
  Strings traits;
  Strings variables;
  Strings loads;
  Strings gpu_loads;
  std::string pip_name;  // empty, like the rest, unless the tables have its builds
  Strings builds;
  Strings parts;
  Strings conda_gpu;
  Strings conda_cpu;
  Strings conda_platforms;
  Version conda_python_max;
};

const std::vector<GpuPackage>& gpu_packages();
// Each is null for a package that is not judged.
const GpuPackage* gpu_package(std::string_view name);
const GpuPackage* package_of_distribution(std::string_view distribution);
bool provides(std::string_view distribution, const GpuPackage& package);
bool has_trait(const Framework& framework, Trait trait);
// "PyTorch" for torch; an unknown name stands for itself.
std::string package_title(std::string_view name);

// Whether it holds the libraries or tools of a GPU's vendor, which other packages use.
bool is_vendors_package(std::string_view distribution);
// Whether it runs work on a GPU and is none of those. The libraries that a framework brings along do not count.
bool is_unjudged_gpu_software(std::string_view distribution);
// The commands of native GPU programs.
Strings gpu_commands();

// "CUDA", "ROCm".
std::string backend_title(Backend backend);

struct CudaLibrary {
  std::string stem;  // libcublas
  std::string title;
  std::string component;
  std::string conda;
  Strings sonames;

  // libcublas.so.12; empty when that release lacks it, and for a library with versions of its own.
  std::string file_name(const Version& cuda) const;
  // cublas64_12.dll, likewise.
  std::string dll_name(const Version& cuda) const;
  // nvidia-cublas-cu12; empty before CUDA 11, for which pip has none.
  std::string pip_package(const Version& cuda) const;
  // Where that package puts it, relative to site-packages.
  std::string pip_folder(const Version& cuda, bool windows) const;
};

const std::vector<CudaLibrary>& cuda_libraries();
// From a stem or a file's name. cuDNN's parts, such as libcudnn_ops.so.9, count as cuDNN.
const CudaLibrary* cuda_library(std::string_view file_name);

bool is_dll(std::string_view file_name);
// The form in which two names compare: Windows ignores case.
std::string library_key(std::string_view file_name);
// libcublas for libcublas.so.12 and for cublas64_12.dll.
std::string library_stem(std::string_view file_name);
// 12.4.5.8 for libcublas.so.12.4.5.8, and 11.0 for cudart64_110.dll.
Version library_suffix(std::string_view file_name);
// It comes with the GPU driver, and no package can supply it.
bool is_driver_library(std::string_view file_name);
// NVENC, the part of the driver that encodes video.
bool is_encoder_library(std::string_view file_name);
// It comes with Microsoft's Visual C++ Redistributable.
bool is_msvc_runtime(std::string_view file_name);
// python3.dll, python311.dll.
bool is_python_dll(std::string_view file_name);
// It is part of PyTorch itself.
bool is_torch_library(std::string_view file_name);

// The NumPy that a release needs and does not ask for, such as "<2". Empty if none is known.
std::string numpy_limit(std::string_view distribution, const Version& version);

}  // namespace gpudoctor
