#include "probes/system/kernel_log.hpp"

#include <algorithm>
#include <tuple>

#include "base/pattern.hpp"
#include "model/pci.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t max_kernel_events = 200;

// Far cheaper than the patterns, and true of few lines.
bool may_concern_gpu(std::string_view line) {
  return contains_any(line, {"NVRM", "SXid", "amdgpu", "kfd", "GPU HANG", "unsigned module",
                             "module with unavailable key", "Key was rejected"});
}

std::optional<KernelEventKind> kind_of_kernel_line(std::string_view line) {
  using Kind = KernelEventKind;
  static const std::vector<std::pair<Kind, Pattern>> kinds{
      {Kind::xid, Pattern(R"(NVRM: Xid \()")},
      {Kind::sxid, Pattern(R"(\bSXid \()")},
      {Kind::fell_off_bus, Pattern("fallen off the bus|amdgpu.*device lost from bus")},
      {Kind::power_cable, Pattern("NVRM.*(necessary power cables|external power cable)")},
      {Kind::bar_unassigned, Pattern(R"(NVRM: (This PCI I/O region assigned .* is invalid|BAR\d is 0M @ 0x0))")},
      {Kind::needs_open_module, Pattern("NVRM.*(requires use of the NVIDIA open|NVIDIA open kernel modules\\.)")},
      {Kind::needs_closed_module, Pattern("NVRM.*(not supported by open|Open nvidia.ko is only ready)")},
      {Kind::unsupported_gpu, Pattern("NVRM.*(is not supported by the|supported through the NVIDIA \\S+ Legacy)")},
      {Kind::api_mismatch, Pattern("NVRM: API mismatch")},
      {Kind::init_failed, Pattern("RmInitAdapter failed|amdgpu.*Fatal error during GPU init")},
      {Kind::ring_timeout, Pattern(R"(amdgpu.*(ring \S+ timeout|GPU reset begin)|i915.*GPU HANG)")},
      {Kind::no_pcie_atomics, Pattern("kfd.*PCI rejects atomics")},
      {Kind::module_rejected, Pattern("Loading of (unsigned module|module with unavailable key) is rejected|"
                                      "unsigned module loading is restricted|(nvidia|amdgpu).*Key was rejected")},
  };
  for (const auto& [kind, pattern] : kinds) {
    if (pattern.found_in(line)) return kind;
  }
  return std::nullopt;
}

std::optional<std::string> pci_address_in(std::string_view line) {
  // Under MIG the instance follows: (PCI:0000:07:00 GPU-I:05).
  static const Pattern address(R"(\b([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2})(?:(\.\d)\b|\)| GPU-I:))");
  const auto found = address.search(line);
  return found ? parse_pci_address((*found)[1] + (*found)[2]) : std::nullopt;
}

// The forms are those of NVIDIA/open-gpu-kernel-modules: intr_nvswitch.h, kern_gpu_error_cont_ga100.c and gpu.c.
void read_xid(std::string_view line, KernelEvent& event) {
  static const Pattern code(R"(Xid \([^)]*\): (\d{1,5}))");
  // The first such word is this line's, where lines have been run together.
  static const Pattern grade(R"((\sNon-?fatal(?:,|\s+XC\d)|, Severity 0 |RST: No, D-RST: No))"
                             R"(|\sFatal(?:,|\s+XC\d)|, Severity 1 |RST: Yes|SOE HALTED|OVERT Threshold reached)");
  // The names of the actions differ between drivers, and their numbers do not.
  static const Pattern recovery(R"(recovery action changed from .*? to 0x([0-9a-fA-F]{1,4})\b)");
  if (const auto number = code.capture(line)) event.xid = int_or_zero(*number);
  if (const auto harmless = grade.capture(line)) event.fatal = harmless->empty();
  if (const auto action = recovery.capture(line)) event.recovery_action = int_or_zero(*action, 16);
}

}  // namespace

std::optional<KernelEvent> parse_kernel_line(std::string_view line) {
  const auto kind = may_concern_gpu(line) ? kind_of_kernel_line(line) : std::nullopt;
  if (!kind) return std::nullopt;
  // What comes before the message holds a time and perhaps the host's name.
  static const Pattern prefix(R"(^(?:\d+,\d+,\d+,[^;]*;|.*? kernel: )?\s*(?:\[\s*\d+\.\d+\]\s*)?)");
  KernelEvent event{*kind, pci_address_in(line), {}, std::string(trim(prefix.replace(line, "")))};
  if (*kind == KernelEventKind::xid || *kind == KernelEventKind::sxid) read_xid(line, event);
  return event;
}

void add_kernel_event(std::vector<KernelEvent>& events, KernelEvent event) {
  const auto identity = [](const KernelEvent& one) {
    return std::tie(one.kind, one.xid, one.pci_address, one.fatal, one.recovery_action);
  };
  const auto earlier = std::ranges::find(events, identity(event), identity);
  if (earlier != events.end()) {
    std::rotate(earlier, earlier + 1, events.end());
  } else if (events.size() < max_kernel_events) {
    events.push_back(std::move(event));
  }
}

std::vector<KernelEvent> parse_kernel_log(std::string_view text) {
  std::vector<KernelEvent> events;
  std::optional<std::string> announced_card;
  for (const std::string& record : lines(text)) {
    if (!may_concern_gpu(record)) continue;
    // /dev/kmsg escapes the line feeds within a record.
    for (const std::string& line : lines(replace_all(record, "\\x0a", "\n"))) {
      auto event = parse_kernel_line(line);
      if (!event && contains(line, "NVRM: The NVIDIA GPU")) announced_card = pci_address_in(line);
      if (!event) continue;
      if (!event->pci_address) event->pci_address = announced_card;
      announced_card.reset();
      add_kernel_event(events, std::move(*event));
    }
  }
  return events;
}

}  // namespace gpudoctor
