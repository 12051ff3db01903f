// JAX is three packages: jax, jaxlib, and a plugin that holds the GPU support.
#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {
namespace {

void read_cuda_plugin(Inspection& jax, const std::string& plugin) {
  Framework& framework = jax.framework;
  framework.backend = Backend::cuda;
  framework.runtime_version = base_name(plugin).substr(std::string_view("xla_cuda").size());
  const std::string package = cat("jax-cuda", *framework.runtime_version, "-plugin");
  if (const Distribution* installed = jax.site.distribution(package)) {
    jax.distribution = installed;
    framework.distribution = package;
    jax.expect_required_cudnn();
  }
  if (contains(jax.site.host.read(plugin + "/__init__.py").value_or(""), "_load_nvidia_libraries")) {
    jax.preload_from_pip({"libcudart", "libnvrtc", "libcublas", "libcublasLt", "libnccl", "libcupti", "libcusparse",
                          "libcusolver", "libcufft", "libnvshmem_host", "libcudnn"});
  }
  // The plugin asks each of these for its version before it starts.
  const auto caller = jax.load_file(plugin + "/xla_cuda_plugin.so", NeededFor::gpu);
  jax.open_cuda({"libcudart", "libcudnn", "libcufft", "libcupti", "libcublas", "libcublasLt", "libcusparse"}, caller,
                NeededFor::gpu);
  jax.open_cuda({"libcusolver"}, caller, NeededFor::extras);
  jax.read_gpu_code({"xla_cuda_plugin.so"});
}

// It links ROCm, and finds it in /opt/rocm or in AMD's pip packages through its RUNPATH.
void read_rocm_plugin(Inspection& jax, const std::string& library) {
  jax.framework.backend = Backend::rocm;
  const std::string release = base_name(dir_name(library)).substr(std::string_view("xla_rocm").size());
  jax.framework.runtime_version = release == "60" ? "6" : release;
  jax.load_file(library, NeededFor::gpu);
}

}  // namespace

void read_jax(Inspection& jax) {
  Framework& framework = jax.framework;
  framework.compiles_kernels = true;
  jax.distribution = jax.site.distribution("jax");
  framework.distribution = "jax";
  const std::string source = jax.text("version.py");
  framework.version =
      assigned_text(source, "_release_version").value_or(jax.distribution ? jax.distribution->version : "");
  const auto jaxlib = jax.site.package_folder("jaxlib");
  if (!jaxlib) return;
  // Before 0.4.19 jax required nothing of pip, and said it only here.
  if (const auto least = assigned_text(source, "_minimum_jaxlib_version")) framework.settings["least_jaxlib"] = *least;

  for (const std::string& path : jax.site.host.glob_each({"_jax.*", "xla_extension.*"}, *jaxlib)) {
    if (path.ends_with(".so") || path.ends_with(".pyd")) jax.load_file(path, NeededFor::importing);
  }
  expect_avx_of_official_wheel(jax);
  const Strings plugins = jax.site.glob("jax_plugins/xla_cuda*/xla_cuda_plugin.so");
  if (!plugins.empty()) return read_cuda_plugin(jax, dir_name(plugins.back()));
  const Strings rocm_plugins = jax.site.glob("jax_plugins/xla_rocm?*/*.so");
  if (!rocm_plugins.empty()) return read_rocm_plugin(jax, rocm_plugins.back());

  // Until 0.4.30 there were builds of jaxlib with the GPU support inside.
  const Host& host = jax.site.host;
  const bool rocm = !jax.site.glob("jax_plugins/xla_rocm/*.so").empty() || !host.glob("rocm/*.so", *jaxlib).empty();
  const bool cuda = !host.glob("cuda/*.so", *jaxlib).empty();
  framework.backend = rocm ? Backend::rocm : cuda ? Backend::cuda : Backend::cpu;
  const Distribution* library = jax.site.distribution("jaxlib");
  const std::size_t tag = library ? library->version.find("+cuda") : std::string::npos;
  if (cuda && tag != std::string::npos) framework.runtime_version = library->version.substr(tag + 5, 2);
}

}  // namespace gpudoctor
