// What the kernel log and the card's own counters say of its health.
#include <algorithm>
#include <span>

#include "knowledge/xid.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/hardware/rules.hpp"

namespace gpudoctor {
namespace {

// One event counts a few times. More are a failing card, however well each was contained.
constexpr int most_contained_errors = 9;

// Each kind of fault has a title and a fix, under "hardware.<kind>" and "hardware.<kind>-fix".
RawFinding fault(const std::string& kind, const Device* card) {
  return finding(cause::hardware_fault)
      .about(card)
      .titled(say("hardware." + kind))
      .fix(say(cat("hardware.", kind, "-fix")),
           {.needs_reboot = has({"off-bus", "no-power", "no-address", "nvswitch"}, kind)});
}

// These leave open what was at fault.
RawFinding needs_recovery(const System& facts, bool reboots, const Device* card,
                          const std::optional<std::string>& address) {
  // A reboot is asked for on every card, also on the sound ones.
  RawFinding draft =
      finding(cause::hardware_fault).about(reboots ? nullptr : card).explained(say("hardware.recovery-why"));
  if (reboots) return draft.titled(say("hardware.needs-reboot")).fix(reboot(facts, say("hardware.needs-reboot-fix")));
  const Action reset = address ? as_root(run({"nvidia-smi", "--gpu-reset", "-i", *address})) : Action();
  return draft.titled(say("hardware.needs-reset")).fix(say("hardware.needs-reset-fix"), on_linux_host(facts, reset));
}

std::optional<RawFinding> fault_of_xid(const System& facts, const KernelEvent& event, const Device* card) {
  const auto [name, kind, severity, lasts, guessed] = xid_meaning(event);
  if (!severity) return std::nullopt;
  RawFinding draft = kind.starts_with("needs-") ? needs_recovery(facts, kind == "needs-reboot", card, event.pci_address)
                     : kind == "chip"           ? finding(cause::hardware_fault).about(card)
                                                : fault(kind, card);
  if (guessed) draft.likely({});
  return draft.as(*severity).because(quote(cat("Xid ", event.xid.value_or(0), ": ", name)), facts.system.kernel.events);
}

bool has_xid_of_kind(const System& facts, const std::optional<std::string>& address, std::string_view kind) {
  return std::ranges::any_of(kernel_events(facts, KernelEventKind::xid), [&](const KernelEvent& event) {
    return event.pci_address == address && xid_meaning(event).kind == kind;
  });
}

bool is_reboot(int recovery_action) { return recovery_action == 2 || recovery_action == 7; }

// The driver's own verdict: 1 and 6 are a reset, 2 and 7 a reboot, and the others ask to drain the work first
// (NVIDIA/open-gpu-kernel-modules, src/nvidia/src/kernel/gpu/gpu.c; leptonai/gpud for 6 and 7).
RawFinding recovery_of(const System& facts, int action, const std::optional<std::string>& address) {
  const bool reboots = is_reboot(action);
  RawFinding draft = needs_recovery(facts, reboots, device_at(facts, address), address);
  // After a hang of the driver's firmware, that hang is the cause.
  if (has_xid_of_kind(facts, address, "driver")) draft.about(device_at(facts, address)).id = cause::driver_unresponsive;
  return draft.as(reboots || action == 1 || action == 6 ? Severity::error : Severity::warning);
}

// The last that the driver has asked for on this event's card, in the events after it.
std::optional<int> later_recovery_action(const KernelEvent& event, std::span<const KernelEvent> later) {
  std::optional<int> action;
  for (const KernelEvent& next : later) {
    if (next.recovery_action && next.pci_address == event.pci_address) action = next.recovery_action;
  }
  return action;
}

std::optional<RawFinding> fault_of(const System& facts, const KernelEvent& event) {
  const Device* card = device_at(facts, event.pci_address);
  const bool works = card && (card->usable || driver_serves(facts, *card));
  switch (event.kind) {
    case KernelEventKind::xid:
      return fault_of_xid(facts, event, card);
    case KernelEventKind::sxid:
      return event.fatal == true ? std::optional(fault("nvswitch", nullptr)) : std::nullopt;
    case KernelEventKind::fell_off_bus:
      return fault("off-bus", card);
    case KernelEventKind::power_cable:
      return fault("no-power", card);
    case KernelEventKind::bar_unassigned:
      // The kernel retries, and says the same of devices that are no GPU.
      if (works || (!card && !facts.may_have_unlisted_card)) return std::nullopt;
      return fault("no-address", card);
    case KernelEventKind::ring_timeout:
      return fault("reset", card)
          .as(works && facts.known.state_after_events ? Severity::warning : Severity::error)
          .likely({cause::driver_unresponsive, cause::workload_bug});
    default:
      return std::nullopt;
  }
}

Outcome judge_event(const System& facts, const KernelEvent& event, std::span<const KernelEvent> later) {
  const Device* card = device_at(facts, event.pci_address);
  const NvmlDevice* managed = card ? nvml_view(facts, *card) : nullptr;
  const std::optional<int> since = later_recovery_action(event, later);
  std::optional<RawFinding> draft = fault_of(facts, event);
  const int asked = since ? 0 : event.recovery_action.value_or(0);
  if (asked > 0) draft = recovery_of(facts, asked, event.pci_address);
  if (!draft) {
    const bool unknown = event.kind == KernelEventKind::xid && xid_meaning(event).kind.empty();
    return unknown ? undecided(say("hardware.unknown-xid").with("xid", event.xid.value_or(0))) : not_applicable();
  }
  cite_event(*draft, facts, event);
  // The driver does not log every reset, and NVML knows. A reboot would have emptied the log.
  const bool was_reset = since == 0 || (asked > 0 && !is_reboot(asked) && managed && managed->recovery_action.is(0));
  if (was_reset && event.kind == KernelEventKind::xid && !xid_meaning(event).lasts)
    draft->as(Severity::warning).because(say("hardware.recovered"), facts.system.kernel.events);
  if (card && is_withheld(facts, *card))
    draft->as(Severity::warning).because(say("hardware.not-given"), facts.system.device_nodes);
  return *draft;
}

Outcome judge_nvml_status(const Fact<int>& status, const Device* card) {
  RawFinding draft;
  if (status.is(nvml_error::gpu_lost)) {
    draft = fault("off-bus", card);
  } else if (status.is(nvml_error::insufficient_power)) {
    draft = fault("no-power", card);
  } else if (status.is(nvml_error::reset_required)) {
    draft = finding(cause::hardware_fault).about(card);
  } else {
    return not_applicable();
  }
  cite_nvml_failure(draft, status);
  return draft;
}

// NVML gives no address for a card that it cannot open. If it names every other one, this is the one left.
const Device* card_of(const System& facts, const NvmlDevice& managed) {
  if (managed.pci_address) return device_at(facts, managed.pci_address);
  auto unnamed = gpus(facts, Vendor::nvidia);
  std::erase_if(unnamed, [&](const Device* card) { return nvml_view(facts, *card) != nullptr; });
  return unnamed.size() == 1 ? unnamed.front() : nullptr;
}

Outcome judge_memory(const System& facts, const Device& card) {
  RawFinding draft = fault("bad-memory", &card);
  if (const NvmlDevice* managed = nvml_view(facts, card)) {
    const auto& errors = managed->uncorrected_ecc_errors;
    if (errors.value_or(0) > 0) draft.because(say("hardware.ecc-errors").with("count", *errors), errors);
    if (managed->row_remap_failed.is(true)) draft.because(say("hardware.remap-failed"), managed->row_remap_failed);
    // The counter also counts an error that ended one program and left the card sound. A worse one has its own Xid.
    const bool few = errors.value_or(0) <= most_contained_errors && !managed->row_remap_failed.is(true);
    if (few && card.usable && has_xid_of_kind(facts, card.pci_address, "contained"))
      word_as_contained(draft).as(Severity::warning);
  }
  const CudaDevice* opened = cuda_view(facts, card);
  if (opened && opened->context_status.is(cuda_error::ecc_uncorrectable)) {
    cite_cuda_failure(draft, opened->context_status, "cuDevicePrimaryCtxRetain");
  }
  return draft.evidence.empty() ? not_applicable() : draft;
}

}  // namespace

RawFinding& word_as_contained(RawFinding& draft) {
  draft.remedies = {{say("hardware.contained-fix")}};
  return draft.titled(say("hardware.contained")).explained(say("hardware.contained-why"));
}

Outcome hardware_fault(const System& facts) {
  const auto& events = facts.system.kernel.events;
  Outcome outcome;
  const std::vector<KernelEvent> logged = events.value_or({});
  for (std::size_t i = 0; i < logged.size(); ++i)
    outcome += judge_event(facts, logged[i], std::span(logged).subspan(i + 1));
  outcome += judge_nvml_status(facts.nvidia.nvml.status, nullptr);
  for (const NvmlDevice& managed : facts.nvidia.nvml.devices.value_or({})) {
    outcome += judge_nvml_status(managed.status, card_of(facts, managed));
    if (const Fact<int>& action = managed.recovery_action; action.value_or(0) > 0) {
      outcome += recovery_of(facts, *action, managed.pci_address)
                     .because(say("hardware.recovery-action").with("action", *action), action);
    }
    outcome += undecided_if_unreadable(managed.recovery_action);
    outcome += undecided_if_unreadable(managed.uncorrected_ecc_errors);
    outcome += undecided_if_unreadable(managed.row_remap_failed);
  }
  for (const Device* card : gpus(facts)) outcome += judge_memory(facts, *card);
  // A library that did not load has a finding of its own.
  if (has_nvidia_card(facts) && facts.nvidia.nvml.library)
    outcome += undecided_if_unreadable(facts.nvidia.nvml.devices);
  if (!gpus(facts).empty()) outcome += events ? pass() : undecided(events);
  return outcome;
}

}  // namespace gpudoctor
