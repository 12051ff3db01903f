#include "probes/programs/library_index.hpp"

#include <algorithm>

#include "binary/loader.hpp"
#include "knowledge/packages.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/programs/python/windows.hpp"

namespace gpudoctor {
namespace {

// cuDNN's installers often leave only libcudnn.so.9, and the rest of the version in the header.
std::optional<std::string> cudnn_header_version(const Host& host, const std::string& library) {
  const std::string include = dir_name(dir_name(library)) + "/include";
  auto text = host.read(include + "/cudnn_version.h");
  if (!text) text = host.read(include + "/cudnn.h");  // before version 8
  const std::string header = text.value_or("");
  const auto part = [&header](const char* name) { return defined_text(header, name).value_or("0"); };
  const Version version(cat(part("CUDNN_MAJOR"), '.', part("CUDNN_MINOR"), '.', part("CUDNN_PATCHLEVEL")));
  if (version[0] != library_suffix(base_name(library))[0]) return {};
  return version.text();
}

}  // namespace

LibraryIndex::LibraryIndex(const Site& site) : site_(site) {
  if (site.interpreter.windows_layout) {
    folders_ = known_dll_folders(site);
    return;
  }
  const Host& host = site.host;
  const auto add = [&](std::initializer_list<const char*> patterns, const std::string& under = {}) {
    for (const std::string& folder : host.glob_each(patterns, under)) add_once(folders_, host.resolved(folder));
  };
  for (const std::string& folder : site.path.folders) add({"nvidia/*/lib", "cusparselt/lib", "torch/lib"}, folder);
  add({"lib"}, site.interpreter.prefix);
  for (const char* variable : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH"}) {
    if (const auto root = host.nonempty_variable(variable)) add({"lib64", "lib"}, *root);
  }
  for (const std::string& folder : library_path(host)) add({"."}, folder);
  add({"/usr/local/cuda*/lib64", "/usr/local/cuda*/lib", "/usr/local/cuda*/extras/CUPTI/lib64", "/opt/cuda*/lib64",
       "/usr/lib/cuda/lib64", "/opt/rocm*/lib", "/opt/rocm/core*/lib", "/usr/local/lib", "/usr/lib/*64*-linux-gnu",
       "/usr/lib64"});
}

const Strings& LibraryIndex::names_in(const std::string& folder) const {
  const std::scoped_lock lock(mutex_);
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (is_new) listing->second = site_.host.list(folder).value_or({});
  return listing->second;
}

void LibraryIndex::add_dll_alternatives(NeededLibrary& library) const {
  const std::string wanted = library_key(library.name);
  const std::string stem = library_stem(wanted);
  for (const std::string& folder : folders_) {
    for (const std::string& name : names_in(folder)) {
      if (!lower(name).starts_with(wanted.substr(0, 4)) || library_stem(name) != stem) continue;
      const std::string path = cat(folder, '/', name);
      const bool same_name = library_key(name) == wanted;
      if (library.path && (!same_name || site_.host.real_path(*library.path).is(path))) continue;
      // A 32-bit copy, which many programs on PATH bring along, is of no use.
      if (read_binary(site_.host, path).value_or({}).bits != 64) continue;
      (same_name ? library.other_copies : library.other_versions)
          .push_back({path, version_of(path), site_.holds(path)});
    }
  }
  std::ranges::stable_sort(library.other_copies, std::greater(), [](const LibraryCopy& copy) {
    return std::pair(copy.bundled, Version(copy.version.value_or("")));
  });
}

void LibraryIndex::add_alternatives(NeededLibrary& library, const std::string& requester) const {
  if (is_dll(library.name)) return add_dll_alternatives(library);
  const std::string start = library_stem(library.name) + ".so";
  Strings folders = folders_;
  if (const auto beside = site_.host.real_path(dir_name(requester))) add_once(folders, *beside);
  Strings seen{library.path.value_or("")};
  for (const std::string& folder : folders) {
    const Strings& names = names_in(folder);
    const bool has_wanted = std::ranges::binary_search(names, library.name);
    for (auto name = std::ranges::lower_bound(names, start); name != names.end() && name->starts_with(start); ++name) {
      const bool wanted = *name == library.name;
      const bool same_version = name->starts_with(library.name + ".") || !library_suffix(*name);
      if (!wanted && (same_version || has_wanted || library.path)) continue;
      const std::string path = cat(folder, '/', *name);
      const auto real = site_.host.real_path(path);
      if (!real || has(seen, *real)) continue;
      seen.push_back(*real);
      (wanted ? library.other_copies : library.other_versions).push_back({path, version_of(path), site_.holds(path)});
    }
  }
}

// The folder may be another environment's, reached through LD_LIBRARY_PATH.
std::optional<std::string> LibraryIndex::packaged_version(const std::string& path) const {
  const CudaLibrary* library = cuda_library(base_name(path));
  const std::size_t nvidia = path.rfind("/nvidia/");
  if (!library || nvidia == std::string::npos) return {};
  const std::string start = cat("nvidia_", replace_all(library->component, "-", "_"));
  const bool shared_folder = wildcard_match("*/nvidia/cu1?/lib/*", path);
  const Version suffix = library_suffix(base_name(path));
  Strings versions;
  for (const std::string& name : names_in(path.substr(0, nvidia))) {
    if (!wildcard_match(start + (shared_folder ? "-*.dist-info" : "_cu1?-*.dist-info"), name)) continue;
    const Version version(name.substr(name.find('-') + 1));
    if (version[0] == suffix[0]) versions.push_back(version.text());
  }
  return versions.size() == 1 ? std::optional(versions.front()) : std::nullopt;  // of twins, either may be on disk
}

// Most of NVIDIA's DLLs carry a driver's kind of number, 6.14.11.12040, and old cuDNNs none.
std::optional<std::string> LibraryIndex::dll_version(const std::string& path) const {
  const std::string name = base_name(path);
  const bool cudnn = library_stem(name).starts_with("libcudnn");
  if (!cudnn && !is_msvc_runtime(name)) return {};
  const Version version(read_binary(site_.host, path).value_or({}).file_version);
  if (version[0] == (cudnn ? library_suffix(name)[0] : 14) && version.first(2) != Version{6, 14})
    return version.first(3).text();
  return cudnn ? cudnn_header_version(site_.host, path) : std::nullopt;
}

std::optional<std::string> LibraryIndex::version_of(const std::string& path) const {
  if (is_dll(path)) return dll_version(path);
  const std::string real = site_.host.resolved(path);
  if (const Version version = library_suffix(base_name(real)); version.size() >= 3) return version.text();
  if (auto version = packaged_version(real)) return version;
  return base_name(real).starts_with("libcudnn") ? cudnn_header_version(site_.host, real) : std::nullopt;
}

}  // namespace gpudoctor
