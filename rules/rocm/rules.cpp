// The kernel's side of AMD's compute stack.
#include "rules/rules.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/rocm/override.hpp"
#include "rules/rocm/release.hpp"

namespace gpudoctor {
namespace {

Outcome judge_platform(const System& facts, const Device& card) {
  const PciGpu* on_bus = pci_view(facts, card);
  const auto& nodes = facts.system.device_nodes;
  const bool lacks_kfd = nodes && nodes_matching(facts, "/dev/kfd").empty() && facts.known.all_nodes;
  const auto refusals = kernel_events(facts, KernelEventKind::no_pcie_atomics, &card);
  // A container's /dev says nothing of the kernel.
  if (kfd_view(facts, card) && (!lacks_kfd || facts.system.container)) return pass();
  if (refusals.empty()) {
    if (!on_bus || !on_bus->driver.is("amdgpu") || facts.system.container) return not_applicable();
    if (!lacks_kfd && facts.amd.gpus && facts.amd.withheld_gpus > 0) return not_applicable();
    if (!lacks_kfd && (!facts.amd.gpus || is_scheduled_job(facts))) return undecided(facts.amd.gpus);
  }

  const Severity loss = (card.usable || is_served_by_vulkan(facts, card)) && !is_rocm_set_up(facts)
                            ? Severity::info
                            : loss_of(facts, card);
  RawFinding draft = finding(cause::rocm_platform).about(card).as(loss);
  cite_card(draft, facts, card);
  if (!refusals.empty()) {
    cite_event(draft, facts, refusals.back());
    return draft.titled(say("rocm.no-atomics")).fix(say("rocm.no-atomics-fix"));
  }
  if (may_be_container(facts)) draft.likely({cause::container_no_gpu});
  if (!lacks_kfd) return draft.because(say("rocm.not-in-topology"), facts.amd.gpus);
  return draft.because(say("container.no-node").with("path", "/dev/kfd"), nodes).fix(say("rocm.no-kfd-fix"));
}

Outcome platform_lacks(const System& facts) {
  Outcome outcome;
  if (!uses_linux_modules(facts)) return outcome;
  for (const Device* card : gpus(facts, Vendor::amd)) {
    if (is_meant_for_compute(facts, *card)) outcome += judge_platform(facts, *card);
  }
  if (!facts.may_have_unlisted_card || !gpus(facts, Vendor::amd).empty()) return outcome;
  for (const KernelEvent& event : kernel_events(facts, KernelEventKind::no_pcie_atomics)) {
    RawFinding draft = finding(cause::rocm_platform).titled(say("rocm.no-atomics")).fix(say("rocm.no-atomics-fix"));
    cite_event(draft, facts, event);
    outcome += draft;
  }
  return outcome;
}

}  // namespace

std::vector<Rule> rocm_rules() {
  return {{cause::rocm_bad_override, bad_override},
          {cause::rocm_platform, platform_lacks},
          {cause::driver_unsupported_gpu, release_lacks_card}};
}

}  // namespace gpudoctor
