#include "rules/messages/advice.hpp"

#include "actions/resolver.hpp"
#include "rules/causes.hpp"
#include "rules/driver/rules.hpp"
#include "rules/hardware/rules.hpp"
#include "rules/memory/rules.hpp"

namespace gpudoctor {
namespace {

// The framework that the evidence names, else the only one in the log.
std::optional<Framework> framework_concerned(const System& facts, const RawFinding& draft) {
  std::string quoted;
  for (const RawEvidence& item : draft.evidence) {
    for (const auto& value : item.text.values) quoted += lower(value.second);
  }
  if (contains(quoted, "bitsandbytes") || contains(quoted, "xformers")) return std::nullopt;
  for (const GpuPackage& package : gpu_packages()) {
    if (package.pip_name.empty() || !contains(quoted, package.name)) continue;
    const Framework* known = find_framework(facts.frameworks, package.name);
    return known ? *known : Framework{.name = package.name};
  }
  if (facts.frameworks.size() == 1 && !facts.frameworks[0].extends) return facts.frameworks[0];
  return std::nullopt;
}

void fit_remedy(const System& facts, RawFinding& draft) {
  if (draft.id != cause::package_cpu_build && draft.id != cause::package_arch_missing &&
      draft.id != cause::package_wrong_vendor)
    return;
  const auto framework = framework_concerned(facts, draft);
  // Without the card, a command could pick a build that fails in the same way.
  if (!framework || (draft.id != cause::package_cpu_build && gpus(facts).empty())) return;
  Remedy remedy = install_gpu_build(facts, framework->name, framework->version);
  if (remedy.action) draft.fix(std::move(remedy));
}

}  // namespace

void fit_advice(const System& facts, RawFinding& draft) {
  fit_remedy(facts, draft);
  const auto shows = [&](const char* name) { return find_event(facts, name); };
  if (draft.id == cause::driver_fabric_manager && shows("grace-card")) word_for_rack(draft);
  if (draft.id == cause::memory_held_by_others && shows("grace-card")) word_as_shared_memory(draft, facts);
  if (draft.id == cause::hardware_fault && shows("contained-xid") && shows("ecc-error") && !shows("gpu-lost"))
    word_as_contained(draft);
}

}  // namespace gpudoctor
