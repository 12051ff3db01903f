// What the kernel log and the card's own counters say of its health.
#include "rules/driver/stack.hpp"
#include "rules/hardware/rules.hpp"
#include "rules/knowledge/nvidia.hpp"

namespace gpudoctor {
namespace {

// Each kind of fault has a title and a fix, under "hardware.<kind>" and "hardware.<kind>-fix".
Draft fault(const std::string& kind, const Device* card) {
  return finding("hardware.fault").about(card).titled(say("hardware." + kind)).fix(say(cat("hardware.", kind, "-fix")));
}

std::optional<Draft> fault_of_xid(const Facts& facts, int xid, const Device* card) {
  const auto meaning = xid_meaning(xid);
  if (!meaning || meaning->kind != "hardware") return std::nullopt;
  if (xid == 79) return fault("off-bus", card);
  if (xid == 54) return fault("no-power", card);
  Draft draft = contains(meaning->name, "ECC") || contains(meaning->name, "memory") || contains(meaning->name, "remap")
                    ? fault("bad-memory", card)
                    : finding("hardware.fault").about(card);
  // Corrected errors and retired spares put the card at risk, and have spoilt nothing yet.
  if (xid == 92 || xid == 156) draft.as(Severity::warning);
  return draft.because(quote(cat("Xid ", xid, ": ", meaning->name)), facts.system.kernel.events);
}

std::optional<Draft> fault_of(const Facts& facts, const KernelEvent& event) {
  const Device* card = device_at(facts, event.pci_address);
  const bool live = facts.source != FactSource::log;
  const bool works = card && (card->usable || driver_serves(facts, *card));
  switch (event.kind) {
    case KernelEventKind::xid:
      return fault_of_xid(facts, event.xid.value_or(0), card);
    case KernelEventKind::fell_off_bus:
      return fault("off-bus", card);
    case KernelEventKind::power_cable:
      return fault("no-power", card);
    case KernelEventKind::bar_unassigned:
      // The kernel retries, and says the same of devices that are no GPU.
      if (works || (live && !card)) return std::nullopt;
      return fault("no-address", card);
    case KernelEventKind::ring_timeout:
      return fault("reset", card)
          .as(live && works ? Severity::warning : Severity::error)
          .likely({"driver.unresponsive", "workload.bug"});
    default:
      return std::nullopt;
  }
}

Outcome judge_nvml_status(const Fact<int>& status, const Device* card) {
  Draft draft;
  if (status.is(nvml_error::gpu_lost)) {
    draft = fault("off-bus", card);
  } else if (status.is(nvml_error::insufficient_power)) {
    draft = fault("no-power", card);
  } else if (status.is(nvml_error::reset_required)) {
    draft = finding("hardware.fault").about(card);
  } else {
    return not_applicable();
  }
  cite_nvml_failure(draft, status);
  return draft;
}

// NVML gives no address for a card that it cannot open. If it names every other one, this is the one left.
const Device* card_of(const Facts& facts, const NvmlDevice& managed) {
  if (managed.pci_address) return device_at(facts, managed.pci_address);
  auto unnamed = gpus(facts, Vendor::nvidia);
  std::erase_if(unnamed, [&](const Device* card) { return nvml_view(facts, *card) != nullptr; });
  return unnamed.size() == 1 ? unnamed.front() : nullptr;
}

Outcome judge_memory(const Facts& facts, const Device& card) {
  Draft draft = fault("bad-memory", &card);
  if (const NvmlDevice* managed = nvml_view(facts, card)) {
    const auto& errors = managed->uncorrected_ecc_errors;
    if (errors.value_or(0) > 0) draft.because(say("hardware.ecc-errors").with("count", *errors), errors);
    if (managed->row_remap_failed.is(true)) draft.because(say("hardware.remap-failed"), managed->row_remap_failed);
  }
  const CudaDevice* opened = cuda_view(facts, card);
  if (opened && opened->context_status.is(cuda_error::ecc_uncorrectable)) {
    cite_cuda_failure(draft, opened->context_status, "cuDevicePrimaryCtxRetain");
  }
  return draft.evidence.empty() ? not_applicable() : draft;
}

}  // namespace

Outcome hardware_fault(const Facts& facts) {
  const auto& events = facts.system.kernel.events;
  Outcome outcome;
  // A failing card repeats itself thousands of times.
  Strings cited;
  for (const KernelEvent& event : events.value_or({})) {
    const std::string key = cat(event.pci_address.value_or(""), name_of(event.kind), event.xid.value_or(0));
    if (has(cited, key)) continue;
    cited.push_back(key);
    if (auto draft = fault_of(facts, event)) {
      cite_event(*draft, facts, event);
      outcome += *draft;
    }
  }
  outcome += judge_nvml_status(facts.nvidia.nvml.status, nullptr);
  for (const NvmlDevice& managed : facts.nvidia.nvml.devices.value_or({})) {
    outcome += judge_nvml_status(managed.status, card_of(facts, managed));
    outcome += doubt_if_unreadable(managed.uncorrected_ecc_errors);
    outcome += doubt_if_unreadable(managed.row_remap_failed);
  }
  for (const Device* card : gpus(facts)) outcome += judge_memory(facts, *card);
  // A library that did not load has a finding of its own.
  if (has_nvidia_card(facts) && facts.nvidia.nvml.library) outcome += doubt_if_unreadable(facts.nvidia.nvml.devices);
  if (!gpus(facts).empty()) outcome += events ? pass() : undecided(events);
  return outcome;
}

}  // namespace gpudoctor
