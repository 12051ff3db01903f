#include "knowledge/frameworks.hpp"
#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {
namespace {

// Windows builds write CUDA 11.2 as "64_112", and cuDNN 8 as "64_8".
std::optional<std::string> tensorflow_build_version(const std::string& build_info, const std::string& library) {
  auto version = assigned_text(build_info, library + "_version");
  if (!version) version = assigned_text(build_info, library + "_version_number");
  if (!version || !version->starts_with("64_")) return version;
  version->erase(0, 3);
  if (library == "cuda" && version->size() >= 3) version->insert(2, ".");
  return version;
}

// Few releases state their CUDA in build_info.py. Most ship the header that they were built with.
void read_tensorflow_runtime(Inspection& tensorflow, const std::string& core, const std::string& build_info) {
  Framework& framework = tensorflow.framework;
  const std::string header = tensorflow.text(core + "include/external/local_config_cuda/cuda/cuda/cuda_config.h");
  auto cuda = tensorflow_build_version(build_info, "cuda");
  if (!cuda) cuda = defined_text(header, "TF_CUDA_VERSION");
  framework.cudnn_version = tensorflow_build_version(build_info, "cudnn");
  if (!framework.cudnn_version) framework.cudnn_version = defined_text(header, "TF_CUDNN_VERSION");
  if (cuda && Version(*cuda)[0] != 64) framework.runtime_version = Version(*cuda).first(2).text();
  if (!framework.runtime_version) tensorflow.infer_backend();

  const bool official = tensorflow.distribution && tensorflow.distribution->installer != Installer::conda;
  for (const Build* build :
       official ? builds_of("tensorflow", Version(framework.version)) : std::vector<const Build*>{}) {
    if (build->backend != Backend::cuda) continue;
    if (!framework.runtime_version) framework.runtime_version = build->runtime.text();
    if (build->cudnn && build->runtime == tensorflow.runtime()) framework.cudnn_version = build->cudnn.text();
  }
  tensorflow.expect_required_cudnn();
  framework.backend = Backend::cuda;
}

}  // namespace

void read_tensorflow(Inspection& tensorflow) {
  Framework& framework = tensorflow.framework;
  // From 1.15 to 2.1 the package is a shell around another.
  const std::string core = tensorflow.site.host.is_directory(tensorflow.folder + "_core") ? "../tensorflow_core/" : "";
  const std::string build_info = tensorflow.text(core + "python/platform/build_info.py");
  const auto extension = tensorflow.load_required({core + "python/_pywrap_tensorflow_internal.so",
                                                   core + "python/_pywrap_tensorflow_internal.pyd",
                                                   core + "python/_pywrap_tensorflow.so"});
  const auto is_cuda = assigned_text(build_info, "is_cuda_build");
  if (assigned_text(build_info, "is_rocm_build") == "True" || framework.distribution == "tensorflow-rocm") {
    framework.backend = Backend::rocm;
  } else if (is_cuda == "True" || assigned_text(build_info, "cuda_version_number")) {
    read_tensorflow_runtime(tensorflow, core, build_info);
  } else if (is_cuda == "False") {
    framework.backend = Backend::cpu;
  } else {
    tensorflow.infer_backend();
  }
  if (Version(framework.version) >= Version{1, 6}) expect_avx_of_official_wheel(tensorflow);
  if (framework.backend == Backend::cpu) return;
  tensorflow.read_gpu_code({"_pywrap_tensorflow*", "libtensorflow_cc.so*", "libtensorflow_framework.so*"});

  // From 1.14 on it opens CUDA by name, and uses no GPU unless every one of these loads.
  const Version version(framework.version);
  if (framework.backend != Backend::cuda || version < Version{1, 14}) return;
  const auto caller =
      tensorflow.on_windows() ? extension : tensorflow.loader.mapped(cat("libtensorflow_framework.so.", version[0]));
  tensorflow.open_cuda({"libcudart", "libcublas", "libcufft", "libcusolver", "libcusparse", "libcudnn"}, caller,
                       NeededFor::gpu);
  if (version >= Version{2, 4}) tensorflow.open_cuda({"libcublasLt"}, caller, NeededFor::gpu);
  if (version < Version{2, 12}) tensorflow.open_cuda({"libcurand"}, caller, NeededFor::gpu);
}

}  // namespace gpudoctor
