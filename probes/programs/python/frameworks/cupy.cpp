#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/programs/python/windows.hpp"

namespace gpudoctor {
namespace {

// On Windows it takes the toolkit that CUDA_PATH names, else that of nvcc.
void add_toolkit_dlls(Inspection& cupy) {
  const Host& host = cupy.site.host;
  Strings roots = toolkit_roots(cupy.site);
  if (const auto nvcc = host.which("nvcc")) roots.push_back(dir_name(dir_name(*nvcc)));
  for (const std::string& root : roots) cupy.loader.add_folders(toolkit_dll_folders(host, root));
  cupy.loader.add_folders({cupy.folder + "/.data/lib"});
}

}  // namespace

void read_cupy(Inspection& cupy) {
  Framework& framework = cupy.framework;
  framework.compiles_kernels = true;
  framework.version = assigned_text(cupy.text("_version.py"), "__version__").value_or(framework.version);
  if (const auto cuda = assigned_text(cupy.text(".data/_wheel.json"), "cuda")) {
    // "11.x" means from 11.2 on, and a ROCm build says "rocm-7.0".
    framework.runtime_version = *cuda == "11.x" ? "11.2" : Version(replace_all(*cuda, "rocm-", "")).text();
  }
  // From CuPy 14 on, cuda-pathfinder looks in pip's packages first, and in the toolkits last.
  const bool pathfinder = contains(cupy.text("_environment.py"), "pathfinder");
  const Strings optional = {"libcublas", "libcufft", "libcurand", "libcusparse", "libcusolver"};
  if (pathfinder) {
    cupy.preload_from_pip({"libnvrtc", "libcublasLt", "libnvJitLink"});
    cupy.preload_from_pip(optional);
    Strings folders;
    for (const std::string& root : toolkit_roots(cupy.site))
      folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
    cupy.loader.set_last_resort(std::move(folders));
  }
  if (cupy.on_windows()) add_toolkit_dlls(cupy);
  const std::string ending = cupy.on_windows() ? ".pyd" : ".so";
  const auto runtime = cupy.load("../cupy_backends/cuda/api/runtime.*" + ending);
  cupy.load_required({"_core/core.*.so", "_core/core.*.pyd", "core/core.*so", "core/core.*pyd"});
  cupy.infer_backend();
  const bool rocm = framework.backend == Backend::rocm || framework.distribution.value_or("").starts_with("cupy-rocm");
  framework.backend = rocm ? Backend::rocm : Backend::cuda;
  if (rocm) {
    cupy.load("../cupy_backends/cuda/libs/cublas.*" + ending, NeededFor::extras);
    return;
  }
  const auto compiler = cupy.load("../cupy_backends/cuda/libs/nvrtc.*" + ending);
  cupy.open_cuda({"libnvrtc"}, compiler, NeededFor::gpu);
  cupy.open_cuda(optional, runtime, NeededFor::extras);
}

}  // namespace gpudoctor
