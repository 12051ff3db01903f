#include "probes/programs/python/frameworks/frameworks.hpp"

#include "binary/loader.hpp"
#include "knowledge/packages.hpp"
#include "probes/programs/python/windows.hpp"

namespace gpudoctor {
namespace {

// The interpreter as it stands before the first import.
Loader started_interpreter(const Site& site) {
  if (site.interpreter.windows_layout) return started_on_windows(site);
  Loader loader(site.host, glibc_search(site.host), site.interpreter.executable);
  for (const std::string& library : words(replace_all(site.host.variable("LD_PRELOAD").value_or(""), ":", " "))) {
    loader.open(library);
  }
  return loader;
}

}  // namespace

std::vector<Framework> read_frameworks(const Site& site) {
  std::vector<std::pair<const GpuPackage*, std::string>> present;
  for (const GpuPackage& package : gpu_packages()) {
    if (const auto folder = site.package_folder(package.name)) present.emplace_back(&package, *folder);
  }
  if (present.empty()) return {};

  const LibraryIndex index(site);
  const Loader start = started_interpreter(site);
  std::map<std::string, Loader> after_import;
  std::vector<Framework> frameworks;
  for (const auto& [package, folder] : present) {
    const Framework* base = find_framework(frameworks, package->extends);
    if (!package->extends.empty() && !base) continue;
    Inspection inspection(site, base ? after_import.at(base->name) : start, package->name, folder);
    (base ? read_extension : framework_readers.at(package->name))(inspection);
    frameworks.push_back(inspection.finish(index, base ? base->libraries : std::vector<NeededLibrary>{}));
    after_import.emplace(package->name, std::move(inspection.loader));
  }
  return frameworks;
}

void expect_avx_of_official_wheel(Inspection& inspection) {
  const Distribution* wheel = inspection.distribution;
  if (!wheel || wheel->installer == Installer::conda || inspection.framework.machine != "x86_64") return;
  if (!inspection.site.host.exists(wheel->source + "/direct_url.json")) inspection.framework.instruction_sets = {"avx"};
}

Strings toolkit_roots(const Site& site) {
  Strings roots;
  const bool windows = site.interpreter.windows_layout;
  if (site.interpreter.kind == EnvironmentKind::conda)
    roots.push_back(site.interpreter.prefix + (windows ? "/Library" : ""));
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = site.host.nonempty_variable(variable)) add_once(roots, portable_path(*root));
  }
  if (!windows) add_once(roots, "/usr/local/cuda");
  return roots;
}

}  // namespace gpudoctor
