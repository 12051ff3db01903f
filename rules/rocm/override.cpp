#include "rules/rocm/override.hpp"

#include "knowledge/gpu_code.hpp"
#include "knowledge/rocm.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

constexpr const char* gfx_override = "HSA_OVERRIDE_GFX_VERSION";

std::vector<const Device*> rocm_cards(const System& facts) {
  auto cards = gpus(facts, Vendor::amd);
  const bool has_other = cards.size() < gpus(facts).size() || cards.size() > 1;
  std::erase_if(cards, [&](const Device* card) { return has_other && !is_meant_for_compute(facts, *card); });
  return cards;
}

// The oldest ROCm that a program here runs on; a framework's wheel may bring its own.
Version oldest_rocm_in_use(const System& facts) {
  Version oldest;
  for (const Program& framework : facts.programs) {
    const Version runtime(framework.backend == Backend::rocm ? framework.runtime_version.value_or("") : "");
    if (runtime && (!oldest || runtime < oldest)) oldest = runtime;
  }
  return oldest ? oldest : Version(facts.amd.rocm_version.value_or(""));
}

// An RX 5000 got by on gfx1030's code up to ROCm 5.2 (https://github.com/ROCm/legacy-rocm-build/issues/2527).
bool is_rdna1_as_rdna2(const std::string& gfx, const Version& claimed) {
  return gfx_version(gfx).first(2) == Version{10, 1} && claimed.first(2) == Version{10, 3};
}

// From gfx10 on, the models of one minor version share an instruction set. Those of gfx9 each add to gfx900's.
bool runs_code_of(const System& facts, const std::string& gfx, const Version& claimed) {
  const Version real = gfx_version(gfx);
  if (real == claimed || sibling_of(gfx) == gfx_name(claimed)) return true;
  if (is_rdna1_as_rdna2(gfx, claimed)) {
    const Version rocm = oldest_rocm_in_use(facts);
    return rocm && rocm < Version{5, 3};
  }
  if (real[0] == 9) return claimed == Version{9, 0, 0} && real[1] == 0 && real[2] != 8 && real[2] != 10;
  return real.first(2) == claimed.first(2) || (real.first(2) == Version{11, 5} && claimed.first(2) == Version{11, 0});
}

// Without the variable, unless the card needs it.
Remedy correct_override(const System& facts, const std::string& gfx) {
  Strings targets = facts.amd.rocm_targets.value_or({});
  for (const Framework& framework : facts.frameworks) {
    if (framework.backend == Backend::rocm && !framework.extends && !framework.architectures.empty())
      targets = framework.architectures;
  }
  const GfxTarget* known = gfx_target(gfx);
  const bool has_own_code = targets.empty() ? known && known->first_rocm : code_fit(targets, gfx) == CodeFit::native;
  return has_own_code ? unset_gfx_override() : run_as_sibling(facts, gfx, targets).value_or(unset_gfx_override());
}

RawFinding misfit_override(const System& facts, const Device& card, const Version& claimed) {
  const std::string& gfx = *card.architecture;
  RawFinding draft = finding(cause::rocm_bad_override).about(card).fix(correct_override(facts, gfx));
  cite_variable(draft, facts, gfx_override);
  if (!claimed) return draft.because(say("rocm.malformed"), facts.amd.gpus);
  const bool once_worked = is_rdna1_as_rdna2(gfx, claimed);
  if (once_worked && !oldest_rocm_in_use(facts)) draft.likely({cause::package_arch_missing});
  return draft.because(
      say(once_worked ? "rocm.no-longer" : "rocm.other-family").with("gfx", gfx).with("claimed", gfx_name(claimed)),
      facts.amd.gpus);
}

}  // namespace

std::string architecture_seen(const System& facts, const Device& card) {
  const Version claimed = card.vendor == Vendor::amd ? gfx_override_of(facts) : Version();
  return claimed ? gfx_name(claimed) : card.architecture.value_or("");
}

std::optional<Remedy> run_as_sibling(const System& facts, const std::string& gfx, const Strings& targets) {
  const std::string sibling = sibling_of(gfx);
  if (sibling.empty() || is_windows(facts) || code_fit(targets, sibling) == CodeFit::no_code) return {};
  return Remedy{say("rocm.use-sibling").with("gfx", gfx).with("sibling", sibling),
                set_variable(gfx_override, gfx_target(gfx)->working_override)};
}

Remedy unset_gfx_override() { return {say("access.unset").with("name", gfx_override), unset_variable(gfx_override)}; }

Outcome bad_override(const System& facts) {
  const Fact<std::string> value = variable(facts, gfx_override);
  const auto cards = rocm_cards(facts);
  if (cards.empty() || is_windows(facts)) return not_applicable();
  if (!value) return value.is_absent() ? pass() : undecided(value);
  if (value->empty()) return pass();
  const Version claimed = gfx_override_of(facts);

  Outcome outcome;
  for (const Device* card : cards) {
    const std::string gfx = card->architecture.value_or("");
    if (!gfx_version(gfx)) {
      outcome += undecided(facts.amd.gpus);
    } else if (claimed && runs_code_of(facts, gfx, claimed)) {
      outcome += pass();
    } else {
      outcome += misfit_override(facts, *card, claimed);
    }
  }
  // The variable applies to every card, and may have been set for the one that it fits.
  for (RawFinding& draft : outcome.findings) draft.as(outcome.passed ? Severity::warning : Severity::error);
  return outcome;
}

}  // namespace gpudoctor
