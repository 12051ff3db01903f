#include "knowledge/build_tag.hpp"

#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("a build's tag names its back end and runtime") {
  const std::map<std::string, std::string> meanings{{"2.8.0+cu128", "cuda 12.8"},
                                                    {"cu92", "cuda 9.2"},
                                                    {"py3.9_cuda11.3_cudnn8_0", "cuda 11.3"},
                                                    {"cuda129_mkl_py312_300", "cuda 12.9"},
                                                    {"cupy-cuda12x", "cuda 12"},
                                                    {"jax-cuda12-plugin", "cuda 12"},
                                                    {"tensorflow-gpu", "cuda "},
                                                    {"2.4.0+rocm6.1.2", "rocm 6.1"},
                                                    {"cupy-rocm-5-0", "rocm 5.0"},
                                                    {"jax-rocm60-plugin", "rocm 6.0"},
                                                    {"2.13.0+rocm10.0.0", "rocm 10.0"},
                                                    {"jax-rocm10-plugin", "rocm 10"},
                                                    {"tensorflow-rocm", "rocm "},
                                                    {"2.6.0+xpu", "xpu "},
                                                    {"onnxruntime-directml", "directml "},
                                                    {"py3.9_cpu_0", "cpu "},
                                                    {"cupy", " "},
                                                    {"2.8.0", " "}};
  for (const auto& meaning : meanings) {
    const BuildTag tag = parse_build_tag(meaning.first);
    CHECK_MESSAGE(cat(tag.backend ? name_of(*tag.backend) : "", ' ', tag.runtime.value_or("")) == meaning.second,
                  meaning.first);
  }
}

}  // namespace gpudoctor::testing
