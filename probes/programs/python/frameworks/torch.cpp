#include "base/pattern.hpp"
#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/programs/python/windows.hpp"

namespace gpudoctor {
namespace {

void read_torch_build(Inspection& torch) {
  Framework& framework = torch.framework;
  const std::string source = torch.text("version.py");
  const auto version = assigned_text(source, "__version__");
  if (!version) return;
  framework.version = *version;
  framework.backend = contains(*version, "+xpu") ? Backend::xpu : Backend::cpu;
  // HIP's version is ROCm's only up to 7.x, so newer builds state both.
  for (const auto& [name, backend] :
       {std::pair{"cuda", Backend::cuda}, {"xpu", Backend::xpu}, {"hip", Backend::rocm}, {"rocm", Backend::rocm}}) {
    const auto runtime = assigned_text(source, name);
    if (!runtime) continue;
    framework.backend = backend;
    framework.runtime_version = Version(*runtime).first(2).text();
  }
}

// AMD's builds first load ROCm by path from the _rocm_sdk_* packages. _rocm_init.py names the libraries, and rocm_sdk
// finds them (ROCm/TheRock: external-builds/pytorch/build_prod_wheels.py, and rocm_sdk/_dist_info.py).
void preload_rocm_sdk(Inspection& torch) {
  static const Pattern list(R"(preload_shortnames\s*=\s*\[([^\]]*)\])");
  static const Pattern item(R"(['"]([\w-]+)['"])");
  const auto names = list.capture(torch.text("_rocm_init.py"));
  if (!names) return;
  Strings folders;
  for (const std::string package : {"rocm_sdk", "_rocm_sdk_core", "_rocm_sdk_libraries"}) {
    // The import fails without it, even where the system's ROCm has the same libraries.
    if (torch.site.glob(package + "*/__init__.py").empty())
      torch.framework.libraries.push_back({.name = package, .needed_by = "_rocm_init.py"});
    for (const char* place : {"bin", "lib", "lib/*/lib"}) append(folders, torch.site.glob(cat(package, "*/", place)));
  }
  if (torch.on_windows()) return torch.loader.add_folders(folders);
  for (const std::string_view name : item.capture_all(*names)) {
    for (const std::string& folder : folders) {
      const Strings files = torch.site.host.list(folder).value_or({});
      const auto* file =
          find_where(files, [&](const auto& one) { return lower(one).starts_with(cat("lib", name, ".so")); });
      if (!file) continue;
      torch.loader.open(cat(folder, '/', *file));
      break;
    }
  }
}

// torch loads a small library first. If that fails it loads NVIDIA's pip packages by path and tries again, and newer
// releases, which look at /proc/self/maps, do so after a success too.
void load_global_dependencies(Inspection& torch) {
  const Strings preloaded = {"libcublasLt",  "libcublas",       "libcudnn",      "libnvrtc",
                             "libcudart",    "libcupti",        "libcufft",      "libcurand",
                             "libnvJitLink", "libcusparse",     "libcusparseLt", "libcusolver",
                             "libnccl",      "libnvshmem_host", "libcufile",     "libnvToolsExt"};
  const std::string source = torch.framework.backend == Backend::cuda ? torch.text("__init__.py") : "";
  if (contains(source, "_preload_cuda_deps")) {
    Loader attempt = torch.loader;
    const auto loads = attempt.closure_of(attempt.open(torch.folder + "/lib/libtorch_global_deps.so"));
    if (find_by(loads, &Load::module, nullptr)) torch.preload_from_pip(preloaded);
  }
  torch.load("lib/libtorch_global_deps.so");
  if (!contains(source, "/proc/self/maps")) return;
  const bool everything = contains_any(source, {"_preload_cuda_deps()", "_preload_cuda_deps(required"});
  torch.preload_from_pip(everything ? preloaded : Strings{"libnvrtc", "libnvJitLink"});
}

// On Windows it loads every DLL in its folder, and goes on to PATH for what they need.
void load_every_dll(Inspection& torch) {
  const Host& host = torch.site.host;
  const Interpreter& python = torch.site.interpreter;
  torch.loader.add_folders(
      {torch.folder + "/lib", python.prefix + "/Library/bin", python.base_prefix + "/Library/bin"});
  if (torch.framework.runtime_version)
    torch.loader.add_folders(dll_folders_of_cuda(host, *torch.framework.runtime_version));
  torch.load("lib/*.dll", NeededFor::importing, torch.loader.program());
  // conda-forge keeps them with the environment's other DLLs.
  if (!host.exists(torch.folder + "/lib/torch_cuda.dll") && torch.framework.backend == Backend::cuda) {
    for (const std::string& path : host.glob("Library/bin/torch_cuda.dll", python.prefix))
      torch.load_file(path, NeededFor::importing);
  }
}

}  // namespace

void read_torch(Inspection& torch) {
  read_torch_build(torch);
  if (!torch.on_windows()) torch.expect_required_cudnn();  // its requirements are for Linux
  preload_rocm_sdk(torch);
  (torch.on_windows() ? load_every_dll : load_global_dependencies)(torch);
  torch.load_required({"_C.*.so", "_C.so", "_C.*.pyd"});
  torch.load("lib/libtorch_cuda.so");
  torch.load("lib/libtorch_hip.so");
  if (!torch.framework.backend) torch.infer_backend();
  if (torch.framework.backend == Backend::cpu) return;
  torch.read_gpu_code({"libtorch_cuda.so", "libtorch_cuda_c*.so", "libtorch_hip.so", "libtorch.so", "libcaffe2_gpu.so",
                       "torch_cuda*.dll", "torch_hip.dll", "torch.dll", "caffe2_gpu.dll"});
  torch.limit_to_rocblas();
}

}  // namespace gpudoctor
