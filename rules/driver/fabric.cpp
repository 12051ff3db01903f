// CUDA's error 802: something that has to be ready before CUDA is not.
#include <algorithm>

#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/driver/rules.hpp"
#include "rules/hints.hpp"

namespace gpudoctor {
namespace {

Action show_fabric() { return in_shell(FixKind::inspect, "nvidia-smi -q | grep -A2 Fabric"); }

// Only Hopper and later cards have a state to tell (nvml.h).
std::optional<NvmlDevice> card_outside_fabric(const System& facts) {
  for (const NvmlDevice& card : facts.nvidia.nvml.devices.value_or({})) {
    if (card.fabric && !card.fabric.is(FabricState::none) && !card.fabric.is(FabricState::ready)) return card;
  }
  return std::nullopt;
}

template <class Test>
bool any_managed_card(const System& facts, Test test) {
  return std::ranges::any_of(facts.nvidia.nvml.devices.value_or({}), test);
}

bool is_guest(const System& facts) {
  return std::ranges::any_of(gpus(facts), [&](const Device* card) { return is_in_guest(facts, *card); });
}

bool has_joined_fabric(const System& facts) {
  return !card_outside_fabric(facts) &&
         any_managed_card(facts, [](const NvmlDevice& card) { return card.fabric.is(FabricState::ready); });
}

bool has_no_switch(const System& facts) {
  if (card_outside_fabric(facts) || facts.pci.nvswitches.value_or(0) > 0) return false;
  if (have_no_nvswitch(gpus(facts, Vendor::nvidia))) return true;
  // An older card tells no state, and outside a guest its switches would be on the bus.
  return any_managed_card(facts, [&](const NvmlDevice& card) {
    return card.fabric.is(FabricState::none) || (card.fabric.absence == Absence::unsupported &&
                                                 card.virtualization.is(Virtualization::none) && facts.pci.nvswitches);
  });
}

Remedy start_fabric_manager(const System& facts) {
  const auto version = driver_version(facts.nvidia);
  return {version ? say("driver.fabric-install").with("version", *version) : say("driver.fabric-install-any"),
          as_root(run({"systemctl", "enable", "--now", "nvidia-fabricmanager"}))};
}

// The switches of an HGX B200 are reached through InfiniBand functions, so the bus shows none
// (github.com/siderolabs/extensions/issues/893). A guest that was given some of a board's cards has none either, and
// its host runs the service.
void advise_without_switches(RawFinding& draft, const System& facts) {
  const auto cards = gpus(facts, Vendor::nvidia);
  const bool blackwell = !cards.empty() && compute_capability(*cards.front())[0] >= 10;
  const bool guest = is_guest(facts);
  if (!guest || cards.size() >= 8) {
    draft.fix(start_fabric_manager(facts));
    if (blackwell) draft.fix(say("driver.fabric-needs-nvlsm"), load_module("ib_umad"));
  }
  if (guest) draft.fix(say("driver.fabric-in-guest"), show_fabric());
  if (guest && cards.size() == 1) draft.fix(say("driver.fabric-unneeded"), then_reboot());
}

}  // namespace

// In a rack of Grace Blackwell nodes the service runs on the switch trays (NVIDIA's NMX-Controller).
RawFinding& word_for_rack(RawFinding& draft) {
  return draft.titled(say("driver.fabric-down")).fix(say("driver.fabric-on-switches"), show_fabric());
}

Outcome fabric_manager_down(const System& facts) {
  const Fact<int>& status = facts.nvidia.cuda.status;
  const Fact<bool>& running = facts.nvidia.fabric_manager_running;
  const int switches = facts.pci.nvswitches.value_or(0);
  const std::optional<NvmlDevice> outside = card_outside_fabric(facts);
  const bool refused = status.is(cuda_error::system_not_ready);
  if (!refused && !(outside && cuda_works(facts))) {
    if (switches == 0 && !outside) return not_applicable();
    return status ? pass() : undecided(status);
  }
  const bool stopped_here = switches > 0 && running.is(false) && !facts.system.container;
  const Fact<bool>& attested = facts.nvidia.nvml.confidential_ready;
  const bool unattested = attested.is(false);
  if (has_no_switch(facts) || (has_joined_fabric(facts) && (is_unreadable(attested) || !stopped_here))) return pass();
  if (unattested && !outside) return stopped_here ? undecided(say("driver.not-accepting-work")) : not_applicable();

  // Where CUDA starts all the same, work that crosses the fabric is at risk.
  RawFinding draft = finding(cause::driver_fabric_manager).as(refused ? Severity::error : Severity::warning);
  cite_cuda_failure(draft, status);
  if (switches > 0) draft.because(say("driver.nvswitches").with("count", switches), facts.pci.nvswitches);
  if (outside) draft.because(say("driver.fabric-" + replace_all(name_of(*outside->fabric), "_", "-")), outside->fabric);
  if (stopped_here) return draft.because(say("driver.fabric-stopped"), running).fix(start_fabric_manager(facts));

  draft.titled(say("driver.fabric-down"));
  if (!outside) {
    draft.likely({cause::driver_init_failed});
    if (!attested.is_settled()) draft.alternatives.emplace_back(cause::driver_confidential_not_ready);
  }
  if (any_managed_card(facts, is_on_grace)) return word_for_rack(draft);
  if (facts.system.container) return draft.fix(say("driver.fabric-on-host"));
  if (running.is(true)) {
    draft.titled(say("driver.fabric-not-ready")).likely({cause::hardware_fault});
    return draft.fix(say("driver.fabric-log"), inspect({"journalctl", "-u", "nvidia-fabricmanager"}));
  }
  if (switches > 0) return draft.fix(start_fabric_manager(facts));
  advise_without_switches(draft, facts);
  return draft;
}

Outcome needs_no_fabric(const System& facts) {
  return has_no_switch(facts) ? Confirmation{hint::no_nvswitch} : not_applicable();
}

// The GPUs refuse work until their owner has attested them and said so (github.com/NVIDIA/nvtrust/issues/56).
Outcome confidential_not_ready(const System& facts) {
  const Fact<bool>& ready = facts.nvidia.nvml.confidential_ready;
  const auto has_context = [](const CudaDevice& card) { return card.context_status.is(0); };
  if (!ready)
    return facts.nvidia.cuda.status.is(cuda_error::system_not_ready) ? undecided_if_unreadable(ready)
                                                                     : not_applicable();
  if (*ready || std::ranges::any_of(facts.nvidia.cuda.devices.value_or({}), has_context)) return pass();
  RawFinding draft = finding(cause::driver_confidential_not_ready).because(say("driver.not-accepting-work"), ready);
  cite_cuda_failure(draft, facts.nvidia.cuda.status);
  return draft;
}

}  // namespace gpudoctor
