#include "rules/package/keep.hpp"

#include <algorithm>

#include "actions/fit.hpp"
#include "knowledge/python_version.hpp"
#include "rules/causes.hpp"
#include "rules/rocm/override.hpp"
#include "rules/rocm/release.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

// Code that one of several cards lacks is only a warning, and another build may have it.
bool speaks_against_build(const RawFinding& draft) {
  return severity_of(draft) == Severity::error || draft.id == cause::package_arch_missing;
}

// The machine's own faults, such as a device that is denied, are left out: no other build would cure them.
bool is_sound(const System& facts, const Program& installed) {
  Outcome outcome;
  for (const auto& rules : {package_rules(), library_rules()}) {
    for (const Rule& rule : rules) outcome += rule.judge(facts);
  }
  std::erase_if(outcome.findings, [&](const RawFinding& draft) { return draft.framework != installed.name; });
  if (installed.backend == Backend::rocm) {
    outcome += bad_override(facts);
    outcome += release_lacks_card(facts);
  }
  return std::ranges::none_of(outcome.findings, speaks_against_build);
}

bool is_of_kind(const Program& installed, const Build& build) {
  const Version runtime(installed.runtime_version.value_or(""));
  return installed.backend == build.backend && runtime.first(build.runtime.size()) == build.runtime;
}

}  // namespace

std::optional<Program> installed_gpu_build(const System& facts, const std::string& framework) {
  const Program* installed = find_program(facts, framework);
  if (!installed || installed->backend.value_or(Backend::cpu) == Backend::cpu) return {};
  return has_card_for(facts, *installed) == true ? std::optional(*installed) : std::nullopt;
}

bool is_worth_keeping(const System& facts, const Program& installed, const Wish& wish) {
  if (!wish.version.empty()) return false;
  const Resolution picked = pick_build(facts.target, wish);
  if (!wish.variant.empty() && !(picked.build && is_of_kind(installed, *picked.build))) return false;
  const bool uses_gpu =
      picked.build && picked.build->backend != Backend::cpu && !lacks_system_rocm(*picked.build, facts.target);
  // A nightly or NGC's build is kept beside the release that it leads to, and a release candidate is not.
  const bool is_older = is_prerelease(installed.version)
                            ? Version(installed.version) < Version(picked.version)
                            : PythonVersion(installed.version) < PythonVersion(picked.version);
  return !(uses_gpu && is_older) && is_sound(facts, installed);
}

}  // namespace gpudoctor
