#include "probes/programs/python/frameworks/frameworks.hpp"

namespace gpudoctor {

// Numba compiles kernels with NVVM, which it takes from pip's packages, conda or a toolkit.
void read_numba(Inspection& numba) {
  Framework& framework = numba.framework;
  numba.distribution = numba.site.distribution("numba");
  framework.distribution = "numba";
  framework.version = numba.distribution ? numba.distribution->version : "";
  framework.compiles_kernels = true;
  framework.gpu_optional = !numba.site.distribution("numba-cuda");
  Strings compilers;
  for (const char* pattern : {"nvidia/cu1?/lib/libnvvm.so*", "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so*",
                              "nvidia/cu1?/bin/x86_64/nvvm64*.dll", "nvidia/cuda_nvcc/nvvm/bin/nvvm64*.dll"}) {
    if (!framework.gpu_optional && compilers.empty()) compilers = numba.site.glob(pattern);
  }
  for (const std::string& root : toolkit_roots(numba.site)) {
    for (const char* pattern : {"nvvm/lib*/libnvvm.so*", "lib*/libnvvm.so*", "nvvm/bin/nvvm64*.dll",
                                "nvvm/bin/x64/nvvm64*.dll", "bin/nvvm64*.dll"}) {
      if (compilers.empty()) compilers = numba.site.host.glob(pattern, root);
    }
  }
  framework.backend = framework.gpu_optional && compilers.empty() ? Backend::cpu : Backend::cuda;
  if (compilers.empty()) return;
  framework.libraries.push_back({.name = base_name(compilers.back()),
                                 .path = numba.site.host.real_path(compilers.back()).value,
                                 .via = FoundVia::preload,
                                 .bundled = numba.site.holds(compilers.back()),
                                 .needed_for = NeededFor::gpu});
}

}  // namespace gpudoctor
