#include "resolve/driver.hpp"

#include <algorithm>

#include "resolve/platform.hpp"

namespace gpudoctor {

bool has_nvidia_card(const System& facts) { return !gpus(facts, Vendor::nvidia).empty() || is_tegra(facts); }

const Device* sole_nvidia_card(const System& facts) {
  const auto cards = gpus(facts, Vendor::nvidia);
  return cards.size() == 1 ? cards.front() : nullptr;
}

bool cuda_works(const System& facts) {
  const Cuda& cuda = facts.nvidia.cuda;
  return cuda.status.value_or(0) == 0 && cuda.devices && !cuda.devices->empty();
}

bool nvml_works(const System& facts) {
  const Nvml& nvml = facts.nvidia.nvml;
  return nvml.status.value_or(0) == 0 && nvml.devices &&
         std::ranges::any_of(*nvml.devices, [](const NvmlDevice& device) { return device.status.value_or(0) == 0; });
}

std::optional<Origin> unasked_driver(const System& facts, std::string_view api) {
  const Fact<std::string>& cuda = facts.nvidia.cuda.library;
  if ((api.empty() || api == "cuda") && cuda.absence == Absence::untrusted) return cuda.origin();
  if (!api.empty() && api != "opencl") return std::nullopt;
  if (facts.opencl.loader.absence == Absence::untrusted) return facts.opencl.loader.origin();
  for (const Icd& icd : facts.opencl.icds.value_or({})) {
    if (icd.platforms.absence == Absence::untrusted) return icd.platforms.origin();
  }
  return std::nullopt;
}

Fact<bool> nvidia_module_loaded(const System& facts) {
  const Fact<std::string>& version = facts.nvidia.module_version;
  const Fact<Strings>& modules = facts.system.kernel.modules;
  if (version) return {true, version.source, version.line};
  if (modules && has(*modules, "nvidia")) return {true, modules.source, modules.line};
  for (const PciGpu& card : facts.pci.gpus.value_or({})) {
    if (card.driver.is("nvidia")) return {true, card.driver.source, card.driver.line};
  }
  if (modules) return {false, modules.source, modules.line};
  // An image has no /proc at all.
  if (version.is_absent() && facts.known.runtime) return {false, version.source, version.line};
  return modules.origin();
}

std::vector<ModprobeRule> blocks_of(const System& facts, std::string_view module) {
  return erased_if(facts.system.kernel.blocked_modules.value_or({}),
                   [module](const ModprobeRule& rule) { return rule.module != module; });
}

const DriverLibrary* loaded_copy(const System& facts, const Fact<std::string>& library) {
  if (!library || !facts.nvidia.libraries) return nullptr;
  return find_where(*facts.nvidia.libraries, [&](const DriverLibrary& copy) { return copy.path == *library; });
}

std::vector<DriverLibrary> real_libcudas(const System& facts) {
  return erased_if(facts.nvidia.libraries.value_or({}), [](const DriverLibrary& copy) {
    return !is_libcuda(copy.path) || copy.kind == DriverLibraryKind::stub || copy.kind == DriverLibraryKind::compat;
  });
}

bool is_libcuda(std::string_view path) { return contains(lower(base_name(path)), "cuda"); }

bool lacks_libcuda(const System& facts) {
  const Cuda& cuda = facts.nvidia.cuda;
  if (cuda_works(facts) || !real_libcudas(facts).empty()) return false;
  if (std::ranges::any_of(facts.nvidia.broken_libraries, is_libcuda, &BrokenLibrary::name)) return false;
  if (cuda.library) return loaded_copy(facts, cuda.library) || cuda.status.is(cuda_error::stub_library);
  return cuda.library.is_absent() || (!facts.known.runtime && facts.nvidia.libraries);
}

std::vector<DeviceNode> nvidia_card_nodes(const System& facts) {
  constexpr std::string_view prefix = "/dev/nvidia";
  return erased_if(nodes_matching(facts, cat(prefix, '*')),
                   [&](const DeviceNode& node) { return !parse_int(node.path.substr(prefix.size())); });
}

}  // namespace gpudoctor
