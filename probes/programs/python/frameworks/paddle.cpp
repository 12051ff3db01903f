#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/programs/python/windows.hpp"

namespace gpudoctor {

void read_paddle(Inspection& paddle) {
  Framework& framework = paddle.framework;
  const std::string source = paddle.text("version/__init__.py") + paddle.text("version.py");
  framework.version = assigned_text(source, "full_version").value_or(framework.version);
  paddle.loader.add_folders({paddle.folder + "/libs"});
  for (const char* pattern : {"nvidia/*/bin", "nvidia/cu1?/bin/x86_64"})
    paddle.loader.add_folders(paddle.site.glob(pattern));
  const auto core = paddle.load_required({"base/libpaddle.so", "base/libpaddle.pyd", "fluid/libpaddle.so",
                                          "fluid/libpaddle.pyd", "fluid/core_*avx.so", "fluid/core_*avx.pyd"});
  if (assigned_text(source, "with_mkl") == "ON") expect_avx_of_official_wheel(paddle);
  // A CPU build says 'False'.
  const auto cuda = assigned_text(source, "cuda_version");
  if (cuda) framework.backend = Version(*cuda) ? Backend::cuda : Backend::cpu;
  if (framework.backend == Backend::cuda) {
    framework.runtime_version = cuda;
    framework.cudnn_version = assigned_text(source, "cudnn_version");
    if (paddle.on_windows()) {
      paddle.loader.add_folders(dll_folders_of_cuda(paddle.site.host, *cuda));
      paddle.open_cuda({"libcublas", "libcudnn"}, core, NeededFor::gpu);
    }
  }
  paddle.read_gpu_code({"libpaddle.*", "libphi*", "phi*.dll", "core_*avx.*"});
}

}  // namespace gpudoctor
