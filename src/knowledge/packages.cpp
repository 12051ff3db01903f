#include "knowledge/packages.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "base/table.hpp"
#include "knowledge/applications.hpp"

namespace gpudoctor {
namespace {

// The name and the number of one of NVIDIA's DLLs: cublas64_12.dll, nvrtc64_120_0.dll, nvJitLink_120_0.dll.
std::optional<Strings> numbered_dll(std::string_view file_name) {
  static const Pattern parts(R"(^((?:cu|nv|npp|amd)[a-z_]+?)(?:64)?_(\d{1,4})[\d._]*\.dll$)");
  return is_dll(file_name) ? parts.search(lower(file_name)) : std::nullopt;
}

std::string dll_stem(std::string_view file_name) {
  const auto parts = numbered_dll(file_name);
  std::string stem = "lib" + (parts ? parts->at(1) : lower(file_name.substr(0, file_name.size() - 4)));
  for (const CudaLibrary& library : cuda_libraries()) {
    if (lower(library.stem) == stem) return library.stem;
  }
  return stem;
}

Strings unjudged(std::string_view column) {
  Strings all;
  for (const Row& row : read_table("src/knowledge/unjudged.csv")) all.push_back(row[column]);
  return words(join(all, " "));
}

}  // namespace

const std::vector<GpuPackage>& gpu_packages() {
  static const std::vector<GpuPackage> packages = [] {
    std::vector<GpuPackage> all;
    for (const Row& row : read_table("src/knowledge/programs.csv")) {
      all.push_back({row["name"], row["title"], words(row["distributions"]), row["extends"], words(row["binaries"]),
                     words(row["traits"]), words(row["variables"]), words(row["loads"]), words(row["gpu_loads"]),
                     row["pip_name"], words(row["builds"]), words(row["parts"]), words(row["conda_gpu"]),
                     words(row["conda_cpu"]), words(row["conda_platforms"]), Version(row["conda_python_max"])});
    }
    return all;
  }();
  return packages;
}

const GpuPackage* gpu_package(std::string_view name) {
  return find_where(gpu_packages(), [&](const GpuPackage& package) { return package.name == name; });
}

bool provides(std::string_view distribution, const GpuPackage& package) {
  return std::ranges::any_of(package.distributions,
                             [&](const std::string& pattern) { return wildcard_match(pattern, distribution); });
}

const GpuPackage* package_of_distribution(std::string_view distribution) {
  return find_where(gpu_packages(), [&](const GpuPackage& package) { return provides(distribution, package); });
}

bool has_trait(const Framework& framework, Trait trait) {
  const GpuPackage* package = gpu_package(framework.name);
  return package && has(package->traits, name_of(trait));
}

std::string package_title(std::string_view name) {
  const GpuPackage* package = gpu_package(name);
  const Application* known = package ? nullptr : application(name);
  return package ? package->title : known ? known->title : std::string(name);
}

bool is_vendors_package(std::string_view distribution) {
  static const Pattern names(
      "^(?:nvidia-[^d]|cuda-[^pb]|tensorrt-cu|rocm-sdk|amd-torch|triton-rocm|onemkl|intel-[^e])");
  return names.found_in(distribution);
}

bool is_unjudged_gpu_software(std::string_view distribution) {
  static const Strings patterns = unjudged("distributions");
  const auto matches = [&](const std::string& pattern) { return wildcard_match(pattern, distribution); };
  return std::ranges::any_of(patterns, matches) && !package_of_distribution(distribution) &&
         !is_vendors_package(distribution) && !distribution.starts_with("lib") && !distribution.starts_with("pytorch-");
}

Strings gpu_commands() { return unjudged("commands"); }

std::string backend_title(Backend backend) {
  static const std::map<Backend, std::string> titles = {
      {Backend::cpu, "CPU"},       {Backend::cuda, "CUDA"},         {Backend::rocm, "ROCm"},    {Backend::xpu, "XPU"},
      {Backend::opencl, "OpenCL"}, {Backend::directml, "DirectML"}, {Backend::vulkan, "Vulkan"}};
  return titles.at(backend);
}

std::string CudaLibrary::file_name(const Version& cuda) const {
  std::string suffix;
  for (const std::string& step : sonames) {
    if (Version(step) <= cuda) suffix = step.substr(step.find(':') + 1);
  }
  if (suffix == "=") suffix = cat(cuda[0], '.', cuda[1]);
  return suffix.empty() ? suffix : cat(stem, ".so.", suffix);
}

std::string CudaLibrary::dll_name(const Version& cuda) const {
  const Version suffix = library_suffix(file_name(cuda));
  if (!suffix || has({"libcupti", "libcufile", "libnvvm"}, stem)) return {};
  const std::string name = stem.substr(3);
  if (stem == "libnvJitLink") return cat(name, '_', suffix[0], "0_0.dll");
  if (stem == "libnvrtc") return cat(name, "64_", suffix[0], suffix[1], cuda[0] < 10 ? ".dll" : "_0.dll");
  return cat(name, "64_", replace_all(suffix.text(), ".", ""), ".dll");
}

std::string CudaLibrary::pip_package(const Version& cuda) const {
  if (cuda[0] < 11) return {};
  if (cuda[0] < 13 || sonames.empty()) return cat("nvidia-", component, "-cu", cuda[0]);
  return stem == "libnvvm" ? "nvidia-nvvm" : "nvidia-" + component;
}

std::string CudaLibrary::pip_folder(const Version& cuda, bool windows) const {
  if (cuda[0] >= 13 && !sonames.empty()) return cat("nvidia/cu", cuda[0], windows ? "/bin/x86_64" : "/lib");
  const std::string folder = cat("nvidia/", replace_all(component, "-", "_"), stem == "libnvvm" ? "/nvvm" : "");
  return folder + (windows ? "/bin" : stem == "libnvvm" ? "/lib64" : "/lib");
}

const std::vector<CudaLibrary>& cuda_libraries() {
  static const std::vector<CudaLibrary> libraries = [] {
    std::vector<CudaLibrary> all;
    for (const Row& row : read_table("src/knowledge/cuda_libraries.csv")) {
      all.push_back({row["stem"], row["title"], row["component"], row["conda"], words(row["sonames"])});
    }
    return all;
  }();
  return libraries;
}

const CudaLibrary* cuda_library(std::string_view file_name) {
  std::string stem = library_stem(file_name);
  if (stem.starts_with("libcudnn_")) stem = "libcudnn";
  return find_where(cuda_libraries(), [&](const CudaLibrary& library) { return library.stem == stem; });
}

bool is_dll(std::string_view file_name) {
  return file_name.size() > 4 && lower(file_name.substr(file_name.size() - 4)) == ".dll";
}

std::string library_key(std::string_view file_name) {
  return is_dll(file_name) ? lower(file_name) : std::string(file_name);
}

std::string library_stem(std::string_view file_name) {
  if (is_dll(file_name)) return dll_stem(file_name);
  return std::string(file_name.substr(0, file_name.find(file_name.ends_with(".dylib") ? "." : ".so")));
}

Version library_suffix(std::string_view file_name) {
  if (const auto parts = numbered_dll(file_name)) {
    const int number = Version(parts->at(2))[0];  // 80 is 8.0 and 110 is 11.0, and 12 is itself
    return number < 30 ? Version{number} : Version{number / 10, number % 10};
  }
  const std::string_view mark = file_name.ends_with(".dylib") ? "." : ".so.";
  const std::size_t at = file_name.find(mark);
  return at == std::string_view::npos ? Version() : Version(file_name.substr(at + mark.size()));
}

bool is_driver_library(std::string_view file_name) {
  return has({"libcuda", "libnvcuda", "libnvml"}, library_stem(file_name)) || file_name.starts_with("libnvidia-") ||
         is_encoder_library(file_name);
}

bool is_encoder_library(std::string_view file_name) {
  return file_name.starts_with("libnvidia-encode.") || file_name.starts_with("nvEncodeAPI");
}

bool is_msvc_runtime(std::string_view file_name) {
  static const Pattern name(R"(^(msvcp|vcruntime|vcomp|concrt)140(_\w+)?\.dll$)");
  return is_dll(file_name) && name.found_in(lower(file_name));
}

bool is_python_dll(std::string_view file_name) {
  return is_dll(file_name) && lower(file_name).starts_with("python") && parse_int(file_name.substr(6));
}

bool is_torch_library(std::string_view file_name) {
  if (file_name.starts_with("lib")) file_name.remove_prefix(3);
  return file_name.starts_with("torch_") || file_name.starts_with("torch.") || file_name.starts_with("c10");
}

std::string numpy_limit(std::string_view distribution, const Version& version) {
  static const std::vector<Row> rows = read_table("src/knowledge/numpy-limits.csv");
  for (const Row& row : rows) {
    if (has(words(row["distributions"]), distribution) && satisfies(version, row["versions"])) return row["numpy"];
  }
  return "";
}

}  // namespace gpudoctor
