// A package that is compiled against PyTorch, and loaded after it.
#include "knowledge/build_tag.hpp"
#include "knowledge/packages.hpp"
#include "probes/programs/python/frameworks/frameworks.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {

void read_extension(Inspection& extension) {
  Framework& framework = extension.framework;
  const GpuPackage& package = *gpu_package(framework.name);
  extension.extend(package.extends);
  framework.version = assigned_text(extension.text("version.py"), "__version__").value_or(framework.version);
  Strings loaded;
  for (const std::string& pattern : package.binaries) {
    for (const std::string& path : extension.site.host.glob(pattern, dir_name(extension.folder))) {
      extension.load_file(path, NeededFor::importing);
      loaded.push_back(base_name(path));
    }
  }
  // libcudart's name gives only the major release. version.py has the tag even where PyPI's version has none.
  const BuildTag tag = parse_build_tag(framework.version);
  if (tag.backend == Backend::cuda) framework.runtime_version = tag.runtime;
  extension.infer_backend();
  extension.read_gpu_code(loaded);
}

}  // namespace gpudoctor
