#include "probes/system/amd/amd.hpp"

#include <algorithm>

#include "base/pattern.hpp"

namespace gpudoctor {
namespace {

// Kernels.so-000-gfx90a-xnack-.hsaco, TensileLibrary_lazy_gfx1100.dat, torch_gfx1151.kpack, or a folder gfx1201.
Strings targets_named_in(const Host& host, const Strings& folders) {
  static const Pattern target(R"((gfx\d+(?:-\d)?-generic|gfx\d{2,3}[0-9a-f])(?:[^0-9a-zA-Z]|$))");
  Strings targets;
  for (const std::string& folder : folders) {
    for (const std::string& name : host.list(folder).value_or({})) {
      if (const auto found = target.capture(name)) add_once(targets, *found);
    }
  }
  std::ranges::sort(targets, {}, [](const std::string& name) { return std::pair(name.size(), name); });
  return targets;
}

}  // namespace

// Debian puts the version in the path: rocblas/2.47.0/library.
Strings rocblas_targets(const Host& host, const std::string& library_folder) {
  Strings folders = host.glob("rocblas/*/library", library_folder);
  folders.push_back(library_folder + "/rocblas/library");
  return targets_named_in(host, folders);
}

Strings kpack_targets(const Host& host, const std::string& folder) {
  return targets_named_in(host, {folder + "/.kpack"});
}

}  // namespace gpudoctor
