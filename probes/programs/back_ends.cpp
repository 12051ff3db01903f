#include "probes/programs/back_ends.hpp"

#include <set>

#include "binary/fat_binary.hpp"
#include "probes/system/amd/amd.hpp"

namespace gpudoctor {
namespace {

using Modules = std::vector<std::shared_ptr<const Module>>;

// auditwheel renames libcudart.so.12 to libcudart-0123abcd.so.12.4.127.
std::string plain_stem(std::string_view file_name) {
  static const Pattern hash("-[0-9a-f]{8}");
  const std::string stem = library_stem(file_name);
  return contains(stem, "-") ? hash.replace(stem, "") : stem;
}

// Those that are the program's business: not its framework's, and not a GPU vendor's.
Modules own_modules(const Inspection& loaded) {
  Modules modules;
  std::set<const Module*> seen;
  for (const Load& load : loaded.all_loads()) {
    if (!load.module || !seen.insert(load.module.get()).second || load.module->taken_on_trust) continue;
    if (!loaded.is_of_base(*load.module) && !is_vendors_library(base_name(load.name))) modules.push_back(load.module);
  }
  return modules;
}

bool holds_code_for(const Binary& binary, Backend backend) {
  return (backend == Backend::cuda && has_nvidia_code(binary)) || (backend == Backend::rocm && has_hip_code(binary));
}

// The static runtime names the driver's functions that it may call, and each of these came with a major release
// (cudaTypedefs.h).
Version static_runtime_in(const Host& host, const Module& module) {
  static const Pattern calls(R"((cu(?:MemDiscardBatchAsync|LibraryLoadData|CtxResetPersistingL2Cache))\x00)");
  const Strings found = constants_of(host, module, calls);
  if (found.empty()) return {};
  return {has(found, "cuMemDiscardBatchAsync") ? 13 : has(found, "cuLibraryLoadData") ? 12 : 11};
}

Version runtime_linked_by(const Module& module, Backend backend) {
  for (const std::string& name : module.binary->needed) {
    const bool tells = backend == Backend::rocm ? plain_stem(name).starts_with("libamdhip")
                                                : has({"libcudart", "libcublas", "libnvrtc"}, plain_stem(name));
    const Version suffix = library_suffix(name);
    // Every CUDA 11 calls it libcudart.so.11.0.
    if (tells && suffix) return suffix.first(backend == Backend::cuda && suffix[0] < 11 ? 2 : 1);
  }
  return {};
}

Version runtime_of(const Inspection& loaded, const Modules& modules, Backend backend) {
  Version runtime;
  for (const auto& module : modules) runtime = std::max(runtime, runtime_linked_by(*module, backend));
  for (const auto& module : modules) {
    if (!runtime && backend == Backend::cuda && has_nvidia_code(*module->binary))
      runtime = static_runtime_in(loaded.site.host, *module);
  }
  const Version of_ptx(loaded.framework.ptx_cuda.value_or(""));
  return of_ptx && (!runtime || of_ptx[0] == runtime[0]) ? of_ptx : runtime;
}

bool is_worth_keeping(const NeededLibrary& library) {
  return library.fails_to_load() || backend_behind(library.name) || is_driver_library(library.name);
}

std::shared_ptr<const Module> ggml_in(const Modules& modules) {
  const auto* found =
      find_where(modules, [](const auto& module) { return plain_stem(base_name(module->path)) == "libggml"; });
  return found ? *found : nullptr;
}

Strings ggml_back_ends_in(const Host& host, const std::string& folder) {
  return erased_if(host.glob_each({"libggml-*.so", "ggml-*.dll"}, folder),
                   [](const std::string& path) { return !backend_behind(base_name(path)); });
}

// The search of ggml_backend_load_all (ggml-org/ggml:src/ggml-backend-reg.cpp). The current folder is left out, since
// the program may be started from any.
Strings ggml_plugins(const Inspection& loaded, const Module& ggml) {
  static const Pattern folder(R"(\x00(/[^\x00\n%]+)\x00)");
  const Host& host = loaded.site.host;
  Strings folders = constants_of(host, ggml, folder);
  folders.push_back(dir_name(host.resolved(loaded.site.interpreter.executable)));
  Strings files;
  for (const std::string& place : folders) append(files, ggml_back_ends_in(host, place));
  const auto chosen = host.nonempty_variable("GGML_BACKEND_PATH");
  if (chosen && host.is_file(*chosen)) files.push_back(*chosen);
  return files;
}

Builds linked_builds(const Inspection& loaded, const LibraryIndex& index, const Framework* base) {
  const Modules modules = own_modules(loaded);
  std::map<Backend, bool> certain;
  for (const auto& module : modules) {
    for (const Backend backend : {Backend::cuda, Backend::rocm}) {
      if (holds_code_for(*module->binary, backend)) certain[backend] = true;
    }
    const bool is_ggml = contains(base_name(module->path), "ggml-");
    if (const auto backend = is_ggml ? backend_behind(base_name(module->path)) : std::nullopt) certain[*backend] = true;
    for (const std::string& name : module->binary->needed) {
      const auto backend = backend_behind(name);
      if (!backend) continue;
      // Libraries for video and for windows link these two, whatever the program that uses them does.
      const bool is_common = backend == Backend::opencl || backend == Backend::vulkan;
      if (!is_common || !module->needed_by || is_ggml || contains(name, "ggml-")) certain[*backend] = true;
      if (!is_the_systems(module->via)) certain.try_emplace(*backend);
    }
  }
  Builds builds;
  for (const auto& [backend, is_certain] : certain) {
    if (!is_certain && ggml_in(modules)) continue;
    builds.push_back(finish_build(loaded, backend, index, base));
    builds.back().gpu_optional = !is_certain;
  }
  return builds;
}

}  // namespace

std::optional<Backend> backend_behind(std::string_view library) {
  static const std::map<std::string, Backend> known = {
      {"libcuda", Backend::cuda},          {"libnvcuda", Backend::cuda},    {"libc10_cuda", Backend::cuda},
      {"libtorch_cuda", Backend::cuda},    {"libggml-cuda", Backend::cuda}, {"libnvinfer", Backend::cuda},
      {"libamdhip64", Backend::rocm},      {"libamdhip", Backend::rocm},    {"libhipblas", Backend::rocm},
      {"librocblas", Backend::rocm},       {"libc10_hip", Backend::rocm},   {"libtorch_hip", Backend::rocm},
      {"libggml-hip", Backend::rocm},      {"libggml-sycl", Backend::xpu},  {"libc10_xpu", Backend::xpu},
      {"libsycl", Backend::xpu},           {"libvulkan", Backend::vulkan},  {"libvulkan-1", Backend::vulkan},
      {"libggml-vulkan", Backend::vulkan}, {"libOpenCL", Backend::opencl},  {"libopencl", Backend::opencl},
      {"libggml-opencl", Backend::opencl}};
  const std::string stem = plain_stem(library);
  if (const auto backend = lookup(known, stem)) return backend;
  // Programs that never compute on a GPU link the profiler's libraries too.
  const bool computes = cuda_library(stem) && stem != "libcupti" && stem != "libnvToolsExt";
  return computes ? std::optional(Backend::cuda) : std::nullopt;
}

bool is_vendors_library(std::string_view file_name) {
  static const Pattern names(
      "^lib(?:cu(?:tensor|inj)|npp|nv(?:jpeg|rtc|perf|blas)|amd|hsa|hip|roc[bfrst]|rccl|MIOpen|vulkan|OpenCL|sycl)");
  const std::string stem = plain_stem(file_name);
  return cuda_library(stem) || is_driver_library(file_name) || names.found_in(stem);
}

bool has_gpu_code(const Binary& binary) { return has_nvidia_code(binary) || has_hip_code(binary); }

bool reaches_gpu(const Binary& binary) {
  return has_gpu_code(binary) ||
         std::ranges::any_of(binary.needed, [](const std::string& name) { return backend_behind(name).has_value(); });
}

bool is_library_file(std::string_view path) {
  if (path.ends_with(".so") || path.ends_with(".pyd") || path.ends_with(".dll")) return true;
  return !path.empty() && is_digit(path.back()) && contains(path, ".so.");
}

std::optional<Strings> files_under(const Host& host, const std::string& top, std::size_t most_entries) {
  Strings files;
  Strings folders{top};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    for (const std::string& name : host.list(folders[next]).value_or({})) {
      if (files.size() + folders.size() > most_entries) return {};
      std::string path = path_in(folders[next], name);
      if (name.starts_with('.') || has({"site-packages", "node_modules", "__pycache__"}, name) || host.read_link(path))
        continue;
      (host.is_directory(path) ? folders : files).push_back(std::move(path));
    }
  }
  return files;
}

Strings constants_of(const Host& host, const Module& module, const Pattern& pattern) {
  const auto file = host.open(module.real_path);
  return file ? find_constants(**file, *module.binary, pattern) : Strings{};
}

Strings libraries_named_in(const Host& host, const Module& module) {
  static const Pattern name(R"(([\w+-][\w.+-]*\.(?:so(?:\.\d+)*|dll))\x00)");
  return constants_of(host, module, name);
}

Framework finish_build(Inspection loaded, Backend backend, const LibraryIndex& index, const Framework* base) {
  Framework& build = loaded.framework;
  build.backend = backend;
  const Modules modules = own_modules(loaded);
  Strings holders;
  for (const Load& load : build.compiles_kernels ? std::vector<Load>{} : loaded.all_loads()) {
    if (std::ranges::count(modules, load.module) > 0 && holds_code_for(*load.module->binary, backend))
      holders.push_back(base_name(load.name));
  }
  // With no code of its own, it calls libraries that have some, or has the driver compile it.
  if (holders.empty()) build.compiles_kernels = true;
  if (!holders.empty()) loaded.read_gpu_code(holders);
  if (backend == Backend::rocm) {
    for (const auto& module : loaded.loader.modules()) {
      if (plain_stem(base_name(module->path)) == "librocblas")
        loaded.limit_to(rocblas_targets(loaded.site.host, dir_name(module->path)));
    }
  }
  // ggml takes a list of numbers, and finds no device if that is empty or holds -1.
  const auto devices = backend == Backend::vulkan ? loaded.site.host.variable("GGML_VK_VISIBLE_DEVICES") : std::nullopt;
  const auto is_ggmls = [](const auto& module) { return contains(base_name(module->path), "ggml"); };
  if (devices && parse_int(*devices).value_or(-1) < 0 && std::ranges::any_of(modules, is_ggmls))
    build.off_until = Setting{"GGML_VK_VISIBLE_DEVICES"};
  const bool has_releases = backend == Backend::cuda || backend == Backend::rocm;
  if (const Version runtime = has_releases && !build.runtime_version ? runtime_of(loaded, modules, backend) : Version())
    build.runtime_version = runtime.text();
  Framework finished = loaded.finish(index, base ? base->libraries : std::vector<NeededLibrary>{});
  std::erase_if(finished.libraries, std::not_fn(is_worth_keeping));
  return finished;
}

bool uses_ggml(const Inspection& loaded) { return ggml_in(own_modules(loaded)) != nullptr; }

Builds builds_in(const Inspection& loaded, const LibraryIndex& index, const Framework* base) {
  Builds builds = linked_builds(loaded, index, base);
  const auto ggml = ggml_in(own_modules(loaded));
  if (!ggml) return builds;
  const auto add = [&](const std::string& path) {
    Inspection plugin = loaded;
    plugin.framework.source = path;
    plugin.load_file(path, NeededFor::gpu, ggml);
    const auto backend = backend_behind(base_name(path));
    append(builds, backend ? Builds{finish_build(plugin, *backend, index, base)} : linked_builds(plugin, index, base));
  };
  for (const std::string& path : ggml_plugins(loaded, *ggml)) add(path);
  if (!builds.empty()) return builds;
  // An installation may put them with the other libraries, where ggml does not look.
  for (const std::string& path : ggml_back_ends_in(loaded.site.host, dir_name(ggml->real_path))) {
    add(path);
    builds.back().off_until = {"GGML_BACKEND_PATH", path};
  }
  return builds;
}

void set_builds(InstalledProgram& program, Builds builds) {
  const auto outline = [](const Framework& build) {
    const bool troubled = !build.damaged.empty() || !build.unresolved_symbols.empty() || build.unread ||
                          std::ranges::any_of(build.libraries, &NeededLibrary::fails_to_load);
    return std::tuple(build.backend, build.runtime_version, build.architectures, build.python_version, build.extends,
                      build.gpu_optional, build.off_until.has_value(), troubled);
  };
  for (Framework& build : builds) {
    if (std::ranges::any_of(program.builds, [&](const Framework& kept) { return outline(kept) == outline(build); }))
      continue;
    if (build.backend && build.backend != Backend::cpu) add_once(program.backends, name_of(*build.backend));
    for (const std::string& target : build.architectures) add_once(program.architectures, target);
    build.name = program.name;
    build.version = program.version;
    program.builds.push_back(std::move(build));
  }
}

}  // namespace gpudoctor
