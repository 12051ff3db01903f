#include "probes/programs/inspection.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "binary/fat_binary.hpp"
#include "knowledge/gpu_code.hpp"
#include "knowledge/nvidia.hpp"
#include "probes/programs/python/windows.hpp"
#include "probes/system/amd/amd.hpp"

namespace gpudoctor {
namespace {

// 3.11 for _C.cpython-311-x86_64-linux-gnu.so and _C.cp311-win_amd64.pyd.
std::optional<std::string> python_of_extension(const std::string& file_name) {
  for (const std::string_view tag : {".cpython-3", ".cp3"}) {
    const std::size_t at = file_name.find(tag);
    const auto minor = at == std::string::npos ? std::nullopt : parse_int(file_name.substr(at + tag.size()));
    if (minor) return cat("3.", *minor);
  }
  return {};
}

// On Windows a file with no version in its name still links one Python's DLL.
std::optional<std::string> python_linked_by(const Binary& binary) {
  for (const std::string& name : binary.needed) {
    const auto minor = is_python_dll(name) ? parse_int(name.substr(7)) : std::nullopt;
    if (minor) return cat(name[6], '.', *minor);
  }
  return {};
}

}  // namespace

Loader started_process(const Site& site) {
  if (site.interpreter.windows_layout) return started_on_windows(site);
  Loader loader(site.host, glibc_search(site.host), site.interpreter.executable);
  for (const std::string& library : words(replace_all(site.host.variable("LD_PRELOAD").value_or(""), ":", " "))) {
    loader.open(library);
  }
  return loader;
}

Strings cudnn_parts(int major, bool windows) {
  Strings names = words(major == 8 ? "ops_infer cnn_infer" : major == 9 ? "graph ops cnn" : "");
  for (std::string& name : names)
    name = windows ? cat("cudnn_", name, "64_", major, ".dll") : cat("libcudnn_", name, ".so.", major);
  return names;
}

Inspection::Inspection(const Site& environment, Loader process, const std::string& name, std::string package_folder)
    : site(environment),
      loader(std::move(process)),
      framework{.name = name, .source = package_folder},
      folder(std::move(package_folder)),
      distribution(owner_of(environment, name, folder)) {
  if (!distribution) return;
  framework.distribution = distribution->name;
  framework.version = distribution->version;
}

void Inspection::extend(const std::string& base) {
  framework.extends = base;
  base_modules_ = loader.modules().size();
}

bool Inspection::is_of_base(const Module& module) const {
  return std::ranges::any_of(std::span(loader.modules()).first(base_modules_),
                             [&](const auto& other) { return other.get() == &module; });
}

std::string Inspection::text(const std::string& file) {
  const auto content = site.host.read(cat(folder, '/', file));
  if (content && framework.source == folder) framework.source = content.source;
  return content.value_or("");
}

void Inspection::expect_required_cudnn() {
  if (!distribution || !distribution->dependencies) return;
  const auto is_cudnn = [](const Dependency& one) { return one.name.starts_with("nvidia-cudnn-cu"); };
  const Dependency* cudnn = find_where(*distribution->dependencies, is_cudnn);
  const Version least = cudnn ? lower_bound_of(cudnn->specifier) : Version();
  if (least) framework.cudnn_version = least.first(3).text();
}

std::shared_ptr<const Module> Inspection::load_file(const std::string& path, NeededFor purpose,
                                                    const std::shared_ptr<const Module>& caller) {
  steps_.push_back({loader.open(path, caller), purpose});
  std::shared_ptr<const Module> module = steps_.back().load.module;
  if (module && !framework.machine) framework.machine = module->binary->machine;
  // Files for several versions of Python may lie side by side, and Python takes its own.
  auto python = python_of_extension(base_name(path));
  if (!python && module) python = python_linked_by(*module->binary);
  if (python && (!framework.python_version || Version(*python) == site.interpreter.release()))
    framework.python_version = python;
  return module;
}

std::shared_ptr<const Module> Inspection::load(const std::string& pattern, NeededFor purpose,
                                               const std::shared_ptr<const Module>& caller) {
  std::shared_ptr<const Module> first;
  for (const std::string& path : site.host.glob(pattern, folder)) {
    auto module = load_file(path, purpose, caller);
    if (!first) first = std::move(module);
  }
  return first;
}

std::shared_ptr<const Module> Inspection::load_required(const Strings& patterns) {
  for (const std::string& pattern : patterns) {
    const std::size_t before = steps_.size();
    auto module = load(pattern);
    if (steps_.size() > before) return module;
  }
  // With a distribution, its RECORD tells whether the file was ever there.
  const auto is_for_here = [this](const std::string& pattern) { return pattern.ends_with("pyd") == on_windows(); };
  const auto expected = std::ranges::find_if(patterns, is_for_here);
  const std::string path = cat(folder, '/', expected == patterns.end() ? patterns.front() : *expected);
  if (distribution) {
    framework.unread = path + ": no such file";
  } else {
    framework.damaged.push_back({path, "no such file"});
  }
  return nullptr;
}

std::string Inspection::file_name_of(const std::string& stem) const {
  const Version cudnn(framework.cudnn_version.value_or(""));
  if (stem != "libcudnn")
    return on_windows() ? cuda_library(stem)->dll_name(runtime()) : cuda_library(stem)->file_name(runtime());
  if (!cudnn) return {};
  return on_windows() ? cat("cudnn64_", cudnn[0], ".dll") : cat("libcudnn.so.", cudnn[0]);
}

std::shared_ptr<const Module> Inspection::open(const std::string& name, const std::shared_ptr<const Module>& caller,
                                               NeededFor purpose) {
  steps_.push_back({loader.open(name, caller), purpose});
  return steps_.back().load.module;
}

void Inspection::open_cuda(const Strings& stems, const std::shared_ptr<const Module>& caller, NeededFor purpose) {
  if (!caller) return;
  for (const std::string& stem : stems) {
    const std::string name = file_name_of(stem);
    if (!name.empty()) open(name, caller, purpose);
  }
}

void Inspection::preload_from_pip(const Strings& stems) {
  for (const std::string& stem : stems) {
    const std::string name = file_name_of(stem);
    const std::string pattern =
        cat(cuda_library(stem)->pip_folder(runtime(), on_windows()), '/', name.empty() ? stem + ".so.?" : name);
    for (const std::string& path : site.glob(pattern)) loader.open(path);
  }
}

std::vector<Load> Inspection::all_loads() const {
  std::vector<Load> loads;
  for (const LoadStep& step : steps_) append(loads, loader.closure_of(step.load));
  return loads;
}

void Inspection::infer_backend() {
  for (const LoadStep& step : steps_) {
    if (!step.load.module) continue;
    if (!framework.backend) framework.backend = Backend::cpu;
    for (const std::string& name : step.load.module->binary->needed) {
      const std::string stem = library_stem(name);
      if (stem.starts_with("libamdhip") || stem == "libc10_hip") framework.backend = Backend::rocm;
      if (stem == "libc10_xpu") framework.backend = Backend::xpu;
      if (stem == "libc10_cuda" || cuda_library(name)) framework.backend = Backend::cuda;
      if (stem != "libcudart" || framework.runtime_version || !library_suffix(name)) continue;
      // Every CUDA 11 calls it libcudart.so.11.0.
      framework.runtime_version = library_suffix(name).first(library_suffix(name)[0] < 11 ? 2 : 1).text();
    }
  }
}

void Inspection::read_gpu_code(const Strings& patterns) {
  std::vector<GpuUnit> units;
  Strings done;
  for (const Load& load : all_loads()) {
    if (!load.module || has(done, load.module->real_path)) continue;
    const std::string name = base_name(load.name);
    if (std::ranges::none_of(patterns, [&](const auto& pattern) { return wildcard_match(pattern, name); })) continue;
    if (has_code_in_kpacks(*load.module->binary)) {
      framework.backend = Backend::rocm;
      framework.device_packages = true;
      framework.architectures = kpack_targets(site.host, folder);
      return;
    }
    done.push_back(load.module->real_path);
    const auto file = site.host.open(done.back());
    auto found = file ? read_gpu_units(**file, *load.module->binary) : Fact<std::vector<GpuUnit>>(file.origin());
    if (!found) {
      framework.unread = cat(done.back(), ": ", found.detail);
      return;
    }
    append(units, std::move(*found));
  }
  GpuTargets targets = summarise_targets(units);
  framework.architectures = std::move(targets.supported);
  framework.partial_architectures = std::move(targets.partial);
  if (const Version cuda = cuda_for_ptx(targets.ptx_isa)) framework.ptx_cuda = cuda.text();
  if (targets.zstd) framework.least_driver = cat(cuda_release({12, 4})->linux_driver[0]);
  if (framework.architectures.empty() || framework.backend.value_or(Backend::cpu) != Backend::cpu) return;
  framework.backend = framework.architectures.front().starts_with("gfx") ? Backend::rocm : Backend::cuda;
}

void Inspection::limit_to_rocblas() {
  const std::vector<Load> loads = all_loads();
  const Load* rocblas = find_where(loads, [this](const Load& load) {
    return load.module && library_stem(load.name) == "librocblas" && site.packages_hold(load.module->path);
  });
  if (rocblas) limit_to(rocblas_targets(site.host, dir_name(rocblas->module->path)));
}

void Inspection::limit_to(const Strings& rocblas_targets) {
  for (const std::string& target : std::exchange(framework.architectures, {})) {
    const bool lacking = !contains(target, "generic") && code_fit(rocblas_targets, target) == CodeFit::no_code;
    (lacking ? framework.partial_architectures : framework.architectures).push_back(target);
  }
}

void Inspection::open_cudnn_parts() {
  for (const Load& load : all_loads()) {
    if (!load.module || library_stem(load.name) != "libcudnn") continue;
    if (!on_windows() && !site.holds(load.module->path)) continue;
    const int major = library_suffix(load.name)[0];
    for (const std::string& name : cudnn_parts(major, on_windows())) {
      if (on_windows()) {
        // Those who copy cuDNN by hand often take only the one file that an error named.
        steps_.push_back({loader.open(name, load.module), NeededFor::gpu, true});
        continue;
      }
      // The full name is tried first, and only a part of the same release has it.
      if (library_suffix(base_name(load.module->real_path)).size() >= 3 && major >= 9) continue;
      if (site.host.exists(cat(dir_name(load.module->path), '/', name))) {
        steps_.push_back({loader.open(name, load.module), NeededFor::gpu, true});
      }
    }
    return;
  }
}

Framework Inspection::finish(const LibraryIndex& index, const std::vector<NeededLibrary>& inherited) {
  if (!framework.extends) open_cudnn_parts();
  list_libraries(*this, steps_, index, inherited);
  return framework;
}

}  // namespace gpudoctor
