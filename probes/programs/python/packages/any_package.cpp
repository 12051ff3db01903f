// A package's binaries, without a reader of its own.
#include "knowledge/build_tag.hpp"
#include "probes/programs/python/metadata.hpp"
#include "probes/programs/python/packages/packages.hpp"

namespace gpudoctor {
namespace {

bool is_source(std::string_view path) { return path.ends_with(".py"); }

// The finder that setuptools writes for an editable install maps each package to its folder.
std::optional<std::string> source_folder(const Site& site, const std::string& name) {
  for (const std::string& finder : site.glob("__editable__*_finder.py")) {
    if (const auto mapped = assigned_text(site.host.read(finder).value_or(""), name))
      return replace_all(*mapped, "\\\\", "/");
  }
  return site.package_folder(name);
}

Strings in_source_tree(const Site& site, const Distribution& distribution, bool (*wanted)(std::string_view)) {
  constexpr std::size_t most_entries = 20'000;
  const auto listed = site.host.read(distribution.source + "/top_level.txt");
  Strings files;
  for (const std::string& name : words(listed.value_or(replace_all(distribution.name, "-", "_")))) {
    const auto folder = source_folder(site, name);
    if (folder && site.host.is_directory(*folder))
      append(files, files_under(site.host, *folder, most_entries).value_or(Strings{}));
    // An extension may also be a module of its own.
    append(files, folder ? site.host.glob(base_name(*folder) + ".*", dir_name(*folder)) : site.glob(name + ".*"));
  }
  return erased_if(std::move(files), [&](const std::string& path) { return !wanted(path); });
}

struct GpuFile {
  std::string path;
  const Framework* base;
  int rank;  // 2 with GPU code, 1 if it links a GPU's library, 0 if only a framework
  std::int64_t size;
};

// A package may have a file for each release of torch, as in addon_torch29-cuda.so, and do without on any other.
bool is_for_another_release(const std::string& path, const Framework& base) {
  static const Pattern tag(R"(torch[_-]?(\d[._]?\d+))");
  const auto release = tag.capture(base_name(path));
  const Version own(base.version);
  return release && replace_all(replace_all(*release, "_", ""), ".", "") != cat(own[0], own[1]);
}

// Nothing says which files a package loads, so those that tell most stand for it, and one of them must work.
std::vector<GpuFile> telling_files(const Package& package) {
  constexpr std::size_t most_files = 16;
  std::vector<GpuFile> files;
  for (const auto& [path, binary, size] : package.libraries) {
    const Framework* base = package.base_of(binary);
    if ((!base && !reaches_gpu(binary)) || is_vendors_library(base_name(path))) continue;
    if (base && is_for_another_release(path, *base)) continue;
    // It is the package's part for a torch that is not installed.
    if (!base && std::ranges::any_of(binary.needed, is_torch_library) && !contains(path, ".libs/")) continue;
    files.push_back({path, base, has_gpu_code(binary) ? 2 : int{reaches_gpu(binary)}, size});
  }
  std::ranges::stable_sort(files, std::greater(), [](const GpuFile& one) { return std::pair(one.rank, one.size); });
  if (files.empty()) return files;
  // A package with parts for either kind of torch loads the one that fits.
  const int least = files.front().rank == 2 ? 2 : 0;
  std::erase_if(files, [&](const GpuFile& one) { return one.rank < least; });
  files.resize(std::min(files.size(), most_files));
  return files;
}

// Whether its Python code loads libraries by their paths, or imports a package that does.
bool loads_libraries_itself(const Package& package) {
  static const Pattern loading(
      R"(CDLL|LoadLibrary|load_library|add_dll_directory|pathfinder|dlopen|(?:import|from) (?:torch|tvm_ffi|lib\w+)\b)");
  constexpr std::size_t most_files = 300;
  Strings sources = installed_files(package.site(), package.distribution, is_source);
  std::ranges::stable_sort(sources, {}, [](const std::string& path) { return std::ranges::count(path, '/'); });
  sources.resize(std::min(sources.size(), most_files));
  return std::ranges::any_of(
      sources, [&](const std::string& path) { return loading.found_in(package.site().host.read(path).value_or("")); });
}

// Where the package and those that it requires keep libraries.
Strings library_folders(const Package& package) {
  const Site& site = package.site();
  Strings folders = site.glob(site.interpreter.windows_layout ? "nvidia/*/bin" : "nvidia/*/lib");
  const auto add_those_of = [&](const Distribution& distribution) {
    for (const std::string& path : installed_files(site, distribution, is_library_file))
      add_once(folders, dir_name(path));
  };
  add_those_of(package.distribution);
  for (const Dependency& need : package.dependencies) {
    if (const Distribution* other = site.distribution(need.name)) add_those_of(*other);
  }
  return folders;
}

// As in tensorrt-cu13-libs.
std::optional<std::string> cuda_in_names(const Site& site, const Application& known) {
  for (const Distribution& one : site.distributions) {
    const auto release =
        application_of_distribution(one.name) == &known ? parse_build_tag(one.name).runtime : std::nullopt;
    if (release) return release;
  }
  return {};
}

bool lacks_library(const Builds& builds) {
  return std::ranges::any_of(builds, [](const Framework& build) {
    return std::ranges::any_of(build.libraries,
                               [](const NeededLibrary& one) { return !one.path && !is_driver_library(one.name); });
  });
}

Builds builds_of_file(Package& package, const GpuFile& file, const Strings& last_resort) {
  static const Pattern of_framework("3c10|2at|5torch|6caffe2|aoti_torch_|^torch_|10tensorflow|3tsl");
  Inspection loaded = package.start(file.base, dir_name(file.path));
  loaded.framework.source = file.path;
  loaded.loader.trust_system_libraries();
  loaded.loader.set_last_resort(last_resort);
  // auditwheel's libraries are found through the extension that needs them.
  if (contains(file.path, ".libs/") || loaded.on_windows()) {
    Strings folders = last_resort;
    folders.push_back(dir_name(file.path));
    loaded.loader.set_last_resort(folders);
  }
  loaded.load_file(file.path, NeededFor::gpu);
  Builds builds = builds_in(loaded, package.imports.index(), file.base);
  if (builds.empty() && file.base)
    builds.push_back(finish_build(loaded, Backend::cpu, package.imports.index(), file.base));
  // Any other symbol may come from a library that the package has loaded before.
  for (Framework& build : builds)
    std::erase_if(build.unresolved_symbols, [](const std::string& name) { return !of_framework.found_in(name); });
  return builds;
}

}  // namespace

Strings installed_files(const Site& site, const Distribution& distribution, bool (*wanted)(std::string_view path)) {
  if (distribution.source.ends_with(".json")) return {};
  const auto record = site.host.read(distribution.source + "/RECORD");
  // A Linux distribution's packages have no RECORD. Its own tools keep them in order, and their trees are large.
  if (!record)
    return distribution.source.starts_with("/usr/lib/") ? Strings{} : in_source_tree(site, distribution, wanted);
  const std::string folder = dir_name(distribution.source);
  const bool is_editable =
      contains(*record, "/direct_url.json,") &&
      contains(site.host.read(distribution.source + "/direct_url.json").value_or(""), "\"editable\"");
  Strings files =
      is_editable || contains(*record, "__editable__") ? in_source_tree(site, distribution, wanted) : Strings{};
  for (std::string_view rest = *record; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (const std::string_view path = line.substr(0, line.find(',')); wanted(path))
      files.push_back(path_in(folder, path));
  }
  return files;
}

void read_any_package(Package& package) {
  Builds builds;
  std::optional<Strings> last_resort;
  for (const GpuFile& file : telling_files(package)) {
    Builds own = builds_of_file(package, file, last_resort.value_or(Strings{}));
    if (!last_resort && lacks_library(own)) {
      last_resort = loads_libraries_itself(package) ? library_folders(package) : Strings{};
      if (!last_resort->empty()) own = builds_of_file(package, file, *last_resort);
    }
    append(builds, std::move(own));
  }
  set_builds(package.program, std::move(builds));
}

void read_described_package(Package& package) {
  const Application& known = *application(package.program.name);
  const Host& host = package.site().host;
  Strings files;
  for (const std::string& pattern : known.binaries) append(files, host.glob(pattern, package.site_folder()));
  if (files.empty()) return;
  const bool separately = has_trait(known.name, ApplicationTrait::one_binary);
  Builds builds;
  for (const std::string& first : separately ? files : Strings{files.front()}) {
    const Framework* base = package.base_of(read_binary(host, first, Depth::outline).value_or({}));
    Inspection loaded = package.start(base, dir_name(first));
    loaded.framework.source = host.resolved(first);
    loaded.framework.binds_symbols = true;
    loaded.framework.compiles_kernels = has_trait(known.name, ApplicationTrait::compiles);
    loaded.loader.add_folders({dir_name(first)});
    // TensorRT loads every library in its folder, after CUDA's runtime from pip.
    if (loaded.framework.compiles_kernels) {
      loaded.loader.set_last_resort(library_folders(package));
      loaded.framework.runtime_version = cuda_in_names(package.site(), known);
    }
    for (const std::string& path : separately ? Strings{first} : files)
      loaded.load_file(path, NeededFor::importing, loaded.on_windows() ? loaded.loader.program() : nullptr);
    Builds own = builds_in(loaded, package.imports.index(), base);
    const Backend usual = loaded.framework.compiles_kernels ? Backend::cuda : Backend::cpu;
    append(builds, own.empty() ? Builds{finish_build(loaded, usual, package.imports.index(), base)} : own);
  }
  set_builds(package.program, std::move(builds));
}

}  // namespace gpudoctor
