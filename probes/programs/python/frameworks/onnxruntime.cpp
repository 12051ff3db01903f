#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {

void read_onnxruntime(Inspection& onnxruntime) {
  Framework& framework = onnxruntime.framework;
  const std::string build = onnxruntime.text("capi/build_and_package_info.py");
  framework.version = assigned_text(onnxruntime.text("__init__.py"), "__version__").value_or(framework.version);
  const auto extension =
      onnxruntime.load_required({"capi/onnxruntime_pybind11_state*.so", "capi/onnxruntime_pybind11_state*.pyd"});

  // The CPU package leaves the GPU package's provider behind when it overwrites it, so that file proves nothing.
  const std::string package = assigned_text(build, "package_name").value_or("");
  const bool conda = onnxruntime.distribution && onnxruntime.distribution->installer == Installer::conda;
  const std::string variant = conda || package.empty() ? framework.distribution.value_or("") : package;
  const auto has_provider = [&](const char* name) {
    return !onnxruntime.site.host.glob(cat("capi/*onnxruntime_providers_", name, ".*"), onnxruntime.folder).empty();
  };
  if (variant == "onnxruntime-directml") {
    framework.backend = Backend::directml;
  } else if (variant == "onnxruntime-openvino") {
    framework.backend = Backend::xpu;
  } else if (variant == "onnxruntime" && !conda) {
    framework.backend = Backend::cpu;
  } else if (has_provider("rocm") || has_provider("migraphx")) {
    framework.backend = Backend::rocm;
  } else {
    framework.backend = has_provider("cuda") || variant == "onnxruntime-gpu" ? Backend::cuda : Backend::cpu;
  }
  if (framework.backend == Backend::rocm) {
    // MIGraphX compiles each model for the card. A build with both providers needs only one of them.
    framework.compiles_kernels = !has_provider("rocm");
    onnxruntime.load("capi/libonnxruntime_providers_shared.so", NeededFor::gpu);
    onnxruntime.load(cat("capi/*onnxruntime_providers_", has_provider("rocm") ? "rocm.*" : "migraphx.*"),
                     NeededFor::gpu, extension);
  }
  if (framework.backend != Backend::cuda) return;

  if (const auto cuda = assigned_text(build, "cuda_version"))
    framework.runtime_version = Version(*cuda).first(2).text();
  onnxruntime.expect_required_cudnn();
  // It finds pip's libraries only if the program asks it to, or has imported a torch that loaded them.
  const bool can_preload = contains(onnxruntime.text("__init__.py"), "def preload_dlls");
  if (can_preload || onnxruntime.site.package_folder("torch")) {
    Strings folders = onnxruntime.site.glob(onnxruntime.on_windows() ? "nvidia/*/bin" : "nvidia/*/lib");
    for (const char* pattern : {"nvidia/cu1?/bin/x86_64", "torch/lib"}) append(folders, onnxruntime.site.glob(pattern));
    onnxruntime.loader.set_last_resort(std::move(folders));
    framework.settings["preload"] = can_preload ? "onnxruntime.preload_dlls()" : "import torch";
  }
  onnxruntime.load("capi/libonnxruntime_providers_shared.so", NeededFor::gpu);
  const auto provider = onnxruntime.load("capi/*onnxruntime_providers_cuda.*", NeededFor::gpu, extension);
  onnxruntime.infer_backend();
  framework.backend = Backend::cuda;
  onnxruntime.open_cuda({"libcudnn"}, provider, NeededFor::gpu);
  onnxruntime.read_gpu_code({"*onnxruntime_providers_cuda.*"});
}

}  // namespace gpudoctor
