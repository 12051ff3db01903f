// bitsandbytes has a library for each CUDA and ROCm, and takes the one for torch's (its cextension.py).
#include "probes/programs/python/packages/packages.hpp"

namespace gpudoctor {
namespace {

// libbitsandbytes_cuda128.so is for 12.8, and libbitsandbytes_rocm714.so for 7.14.
Version release_in(const std::string& file, const std::string& start) {
  const std::string digits = cat(parse_int(base_name(file).substr(start.size())).value_or(0));
  const std::size_t major = digits.starts_with('1') ? 2 : 1;
  return digits.size() > major ? Version(cat(digits.substr(0, major), '.', digits.substr(major))) : Version();
}

// The newest of the same major release that is not newer than torch's, else the oldest of it.
std::optional<std::string> nearest_library(const Strings& files, const std::string& start, const Version& wanted) {
  std::map<Version, std::string> by_release;
  for (const std::string& file : files) {
    if (release_in(file, start)[0] == wanted[0]) by_release.emplace(release_in(file, start), file);
  }
  if (by_release.empty()) return {};
  const auto newer = by_release.upper_bound(wanted);
  return (newer == by_release.begin() ? newer : std::prev(newer))->second;
}

}  // namespace

void read_bitsandbytes(Package& package) {
  const Host& host = package.site().host;
  const auto folder = package.site().package_folder("bitsandbytes");
  const Framework* torch = find_framework(package.imports.frameworks, "torch");
  if (!folder || !torch) return;
  Inspection loaded = package.start(torch, *folder);
  Framework& build = loaded.framework;
  const Version runtime(torch->runtime_version.value_or(""));
  const bool rocm = torch->backend == Backend::rocm;
  if (torch->backend == Backend::cpu) build.gpu_optional = true;
  if (build.gpu_optional)
    return set_builds(package.program, {finish_build(loaded, Backend::cpu, package.imports.index(), torch)});
  if ((!rocm && torch->backend != Backend::cuda) || !runtime) return;

  const std::string start = rocm ? "libbitsandbytes_rocm" : "libbitsandbytes_cuda";
  const std::string ending = loaded.on_windows() ? ".dll" : ".so";
  const std::string variable = rocm ? "BNB_ROCM_VERSION" : "BNB_CUDA_VERSION";
  const auto chosen = host.nonempty_variable(variable);
  std::string path = path_in(*folder, cat(start, chosen.value_or(cat(runtime[0], runtime[1])), ending));
  const Strings files = host.glob(cat(start, '*', ending), *folder);
  if (!chosen && contains(loaded.text("cextension.py"), "_find_cuda_libs"))
    path = nearest_library(files, start, runtime).value_or(path);
  build.source = path;
  build.binds_symbols = true;
  if (const Version release = release_in(path, start)) build.runtime_version = release.text();
  const bool is_there = host.is_file(path);
  if (is_there) loaded.load_file(path, NeededFor::gpu);
  Framework finished = finish_build(loaded, *torch->backend, package.imports.index(), torch);
  if (!is_there) {
    NeededLibrary library{.name = base_name(path), .needed_by = "cextension.py", .needed_for = NeededFor::gpu};
    for (const std::string& other : files) library.other_versions.push_back({other, {}, true});
    finished.libraries.push_back(std::move(library));
  }
  const auto is_absent = [](const NeededLibrary& library) { return !library.path; };
  if (chosen && std::ranges::any_of(finished.libraries, is_absent)) finished.off_until = Setting{variable};
  set_builds(package.program, {std::move(finished)});
}

}  // namespace gpudoctor
