#include "probes/programs/python/frameworks/frameworks.hpp"

#include "knowledge/packages.hpp"

namespace gpudoctor {

void Imports::read_frameworks() {
  for (const GpuPackage& package : gpu_packages()) {
    const auto folder = site.package_folder(package.name);
    const Framework* base = find_framework(frameworks, package.extends);
    if (!folder || (!package.extends.empty() && !base)) continue;
    Inspection inspection(site, after(base), package.name, *folder);
    (base ? read_extension : framework_readers.at(package.name))(inspection);
    frameworks.push_back(inspection.finish(index(), base ? base->libraries : std::vector<NeededLibrary>{}));
    after_import_.emplace(package.name, std::move(inspection.loader));
  }
}

const Loader& Imports::after(const Framework* framework) {
  if (framework) return after_import_.at(framework->name);
  const std::scoped_lock lock(mutex_);
  return start_ ? *start_ : start_.emplace(started_process(site));
}

const LibraryIndex& Imports::index() {
  const std::scoped_lock lock(mutex_);
  return index_ ? *index_ : index_.emplace(site);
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
