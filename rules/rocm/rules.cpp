// AMD's compute stack: the kernel's side of it, the release, and the override that users set by hand.
#include "rules/rocm/rules.hpp"

#include <algorithm>

#include "rules/driver/remedies.hpp"
#include "rules/driver/stack.hpp"
#include "rules/knowledge/rocm.hpp"

namespace gpudoctor {
namespace {

constexpr const char* gfx_override = "HSA_OVERRIDE_GFX_VERSION";

std::vector<const Device*> rocm_cards(const Facts& facts) {
  auto cards = gpus(facts, Vendor::amd);
  const bool has_other = cards.size() < gpus(facts).size() || cards.size() > 1;
  std::erase_if(cards, [&](const Device* card) { return has_other && !is_meant_for_compute(facts, *card); });
  return cards;
}

// From gfx10 on, the models of one minor version share an instruction set. Those of gfx9 each add to gfx900's.
bool runs_code_of(const std::string& gfx, const Version& claimed) {
  const Version real = gfx_version(gfx);
  const GfxTarget* known = gfx_target(gfx);
  if (real == claimed || (known && !known->working_override.empty() && Version(known->working_override) == claimed))
    return true;
  if (real[0] == 9) return claimed == Version{9, 0, 0} && real[1] == 0 && real[2] != 8 && real[2] != 10;
  return real.first(2) == claimed.first(2) || (real.first(2) == Version{11, 5} && claimed.first(2) == Version{11, 0});
}

Remedy correct_override(const Facts& facts, const std::string& gfx) {
  const GfxTarget* known = gfx_target(gfx);
  if (!known || known->first_rocm || known->working_override.empty()) {
    return {say("access.unset").with("name", gfx_override), unset_command(facts, gfx_override)};
  }
  return {say("rocm.use-sibling").with("gfx", gfx).with("sibling", gfx_name(Version(known->working_override))),
          cat("export ", gfx_override, '=', known->working_override)};
}

Outcome bad_override(const Facts& facts) {
  const Fact<std::string> value = variable(facts, gfx_override);
  const auto cards = rocm_cards(facts);
  if (cards.empty()) return not_applicable();
  if (!value) return value.is_absent() ? pass() : undecided(value);
  if (value->empty()) return pass();
  const Version claimed(trim(*value));
  const bool well_formed = claimed.size() == 3 && claimed.text() == trim(*value);

  Outcome outcome;
  for (const Device* card : cards) {
    const std::string gfx = card->architecture.value_or("");
    if (!gfx_version(gfx)) {
      outcome += undecided(facts.amd.gpus);
    } else if (well_formed && runs_code_of(gfx, claimed)) {
      outcome += pass();
    } else {
      Draft draft = finding("rocm.bad-override").about(card).fix(correct_override(facts, gfx));
      cite_variable(draft, facts, gfx_override);
      draft.because(well_formed ? say("rocm.other-family").with("gfx", gfx).with("claimed", gfx_name(claimed))
                                : say("rocm.malformed"),
                    facts.amd.gpus);
      outcome += draft;
    }
  }
  // The variable applies to every card, and may have been set for the one that it fits.
  for (Draft& draft : outcome.findings) draft.as(outcome.passed ? Severity::warning : Severity::error);
  return outcome;
}

Outcome judge_platform(const Facts& facts, const Device& card) {
  const PciGpu* on_bus = pci_view(facts, card);
  const auto& nodes = facts.system.device_nodes;
  const bool lacks_kfd = nodes && nodes_matching(facts, "/dev/kfd").empty() && facts.source == FactSource::machine;
  const auto refusals = kernel_events(facts, KernelEventKind::no_pcie_atomics, &card);
  // A container's /dev says nothing of the kernel.
  if (kfd_view(facts, card) && (!lacks_kfd || facts.system.container)) return pass();
  if (refusals.empty()) {
    if (!on_bus || !on_bus->driver.is("amdgpu") || facts.system.container) return not_applicable();
    if (!lacks_kfd && (!facts.amd.gpus || is_scheduled_job(facts))) return undecided(facts.amd.gpus);
  }

  const bool uses_rocm = facts.amd.rocm_version || has_framework_for(facts, Backend::rocm);
  Draft draft =
      finding("rocm.platform").about(card).as(card.usable && !uses_rocm ? Severity::info : loss_of(facts, card));
  cite_card(draft, facts, card);
  if (!refusals.empty()) {
    cite_event(draft, facts, refusals.back());
    return draft.titled(say("rocm.no-atomics")).fix(say("rocm.no-atomics-fix"));
  }
  if (may_be_container(facts)) draft.likely({"container.no-gpu"});
  if (!lacks_kfd) return draft.because(say("rocm.not-in-topology"), facts.amd.gpus);
  return draft.because(say("container.no-node").with("path", "/dev/kfd"), nodes).fix(say("rocm.no-kfd-fix"));
}

Outcome platform_lacks(const Facts& facts) {
  Outcome outcome;
  if (!uses_linux_modules(facts)) return outcome;
  for (const Device* card : gpus(facts, Vendor::amd)) {
    if (is_meant_for_compute(facts, *card)) outcome += judge_platform(facts, *card);
  }
  if (facts.source != FactSource::log || !gpus(facts, Vendor::amd).empty()) return outcome;
  for (const KernelEvent& event : kernel_events(facts, KernelEventKind::no_pcie_atomics)) {
    Draft draft = finding("rocm.platform").titled(say("rocm.no-atomics")).fix(say("rocm.no-atomics-fix"));
    cite_event(draft, facts, event);
    outcome += draft;
  }
  return outcome;
}

Outcome judge_release(const Facts& facts, const Device& card) {
  const Fact<std::string>& installed = facts.amd.rocm_version;
  const Version release(*installed);
  const std::string gfx = card.architecture.value_or("");
  const GfxTarget* known = gfx_target(gfx);
  if (!known || !release) return undecided(say("driver.unknown-card").with("model", gfx.empty() ? card.model : gfx));
  const bool dropped = known->last_rocm && release.first(2) > known->last_rocm.first(2);
  const bool too_new = known->first_rocm && release.first(2) < known->first_rocm.first(2);
  if (known->first_rocm && !dropped && !too_new) return pass();
  if (!dropped && !too_new && release.first(2) > newest_known_rocm())
    return undecided(say("rocm.newer-than-tables").with("version", *installed));
  const auto overridden = variable(facts, gfx_override);
  if (overridden && !overridden->empty()) return not_applicable();
  if (facts.source == FactSource::image && !known->working_override.empty()) return undecided(overridden);

  // Cards often work for some releases outside AMD's list, so this is an error only far from it.
  const bool far = dropped ? release[0] >= known->last_rocm[0] + 2 : too_new && release[0] < known->first_rocm[0];
  Draft draft = finding("driver.unsupported-gpu").about(card).as(far ? loss_of(facts, card) : Severity::warning);
  draft.titled(say("rocm.unsupported").with("version", *installed).with("gfx", gfx));
  draft.because(say("rocm.release").with("version", *installed), installed);
  if (dropped) {
    draft.because(say("rocm.last").with("gfx", gfx).with("version", known->last_rocm.text()), "rocm.csv");
    return draft.fix(say("rocm.stay-on").with("version", known->last_rocm.text()));
  }
  if (too_new) {
    draft.because(say("rocm.first").with("gfx", gfx).with("version", known->first_rocm.text()), "rocm.csv");
    return draft.fix(say("rocm.upgrade").with("version", known->first_rocm.text()));
  }
  draft.because(say("rocm.never-listed").with("gfx", gfx), "rocm.csv");
  return known->working_override.empty() ? draft : draft.fix(correct_override(facts, gfx));
}

// A framework's wheel brings its own ROCm, and then the code in it decides, not the system's release.
Outcome release_lacks_card(const Facts& facts) {
  Outcome outcome;
  const auto has_own_list = [](const Framework& one) {
    return one.backend == Backend::rocm && !one.architectures.empty();
  };
  if (!facts.amd.rocm_version || std::any_of(facts.frameworks.begin(), facts.frameworks.end(), has_own_list))
    return doubt_if_unreadable(facts.amd.rocm_version);
  for (const Device* card : gpus(facts, Vendor::amd)) {
    if (is_meant_for_compute(facts, *card)) outcome += judge_release(facts, *card);
  }
  return outcome;
}

}  // namespace

std::vector<Rule> rocm_rules() {
  return {{"rocm.bad-override", bad_override},
          {"rocm.platform", platform_lacks},
          {"driver.unsupported-gpu", release_lacks_card}};
}

}  // namespace gpudoctor
