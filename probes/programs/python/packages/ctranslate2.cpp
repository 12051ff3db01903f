// CTranslate2 opens cuBLAS by name at its first matrix product, and up to 4.6 cuDNN's parts at its first convolution.
#include "probes/programs/python/packages/packages.hpp"

namespace gpudoctor {

void read_ctranslate2(Package& package) {
  const Site& site = package.site();
  const auto folder = site.package_folder("ctranslate2");
  if (!folder) return;
  // Its converters import torch, which loads NVIDIA's libraries from pip. Newer releases import them only on request.
  const Framework* torch = find_framework(package.imports.frameworks, "torch");
  const bool imports_torch =
      torch && contains(site.host.read(*folder + "/__init__.py").value_or(""), "import converters");
  Inspection loaded(site, package.imports.after(imports_torch ? torch : nullptr), package.program.name, *folder);
  loaded.framework.distribution = package.distribution.name;
  loaded.framework.binds_symbols = true;
  loaded.loader.add_folders({*folder});
  loaded.load("*.dll");
  if (!loaded.load("_ext.*.so") && !loaded.load("_ext.*.pyd") && loaded.all_loads().empty()) return;

  // Only speech models have convolutions.
  const auto is_for_speech = [](const Distribution& one) { return contains(one.name, "whisper"); };
  const NeededFor convolving =
      std::ranges::any_of(site.distributions, is_for_speech) ? NeededFor::gpu : NeededFor::extras;
  Strings opened;
  for (const Load& load : loaded.all_loads()) {
    const std::string name = base_name(load.name);
    if (!load.module || has(opened, name)) continue;
    opened.push_back(name);
    if (name.starts_with("libcudnn-") || name.starts_with("cudnn64_")) {
      for (const std::string& part : cudnn_parts(library_suffix(name)[0], loaded.on_windows()))
        loaded.open(part, load.module, convolving);
    }
    if (!library_stem(name).starts_with("libctranslate2")) continue;
    loaded.framework.source = load.module->real_path;
    for (const std::string& library : libraries_named_in(site.host, *load.module)) {
      if (library_stem(library) == "libcublas") loaded.open(library, load.module, NeededFor::gpu);
    }
  }
  Builds builds = builds_in(loaded, package.imports.index());
  if (builds.empty()) builds.push_back(finish_build(loaded, Backend::cpu, package.imports.index()));
  // The user's program may import torch first.
  for (NeededLibrary& library : builds.front().libraries)
    library.guessed = torch && !library.path && package.imports.after(torch).mapped(library.name);
  set_builds(package.program, std::move(builds));
}

}  // namespace gpudoctor
