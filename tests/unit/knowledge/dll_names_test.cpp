#include "knowledge/packages.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("each release of CUDA has its own names for the DLLs") {
  const std::vector<std::tuple<std::string, std::string, std::string>> expected = {
      {"libcudart", "8.0", "cudart64_80.dll"},         {"libcudart", "10.1", "cudart64_101.dll"},
      {"libcudart", "11.8", "cudart64_110.dll"},       {"libcudart", "12.4", "cudart64_12.dll"},
      {"libcublas", "10.0", "cublas64_100.dll"},       {"libcublasLt", "11.2", "cublasLt64_11.dll"},
      {"libnvrtc", "11.8", "nvrtc64_112_0.dll"},       {"libnvrtc", "12.4", "nvrtc64_120_0.dll"},
      {"libnvJitLink", "12.4", "nvJitLink_120_0.dll"}, {"libcufft", "12.4", "cufft64_11.dll"}};
  for (const auto& [stem, cuda, name] : expected) {
    CHECK(cuda_library(stem)->dll_name(Version(cuda)) == name);
    CHECK(library_stem(lower(name)) == stem);
  }
  CHECK(library_suffix("cudart64_110.dll").text() == "11.0");
  CHECK(library_suffix("CUDNN64_8.DLL").text() == "8");
  CHECK(cuda_library("cudnn_ops_infer64_8.dll") == cuda_library("libcudnn"));
  CHECK(cuda_library("torch_cuda.dll") == nullptr);
}

}  // namespace gpudoctor::testing
