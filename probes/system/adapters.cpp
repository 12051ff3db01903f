// Windows' display adapters as facts. It makes no system call, so that it is tested on every platform.
#include <algorithm>

#include "base/pattern.hpp"
#include "probes/system/cards.hpp"
#include "probes/system/windows.hpp"

namespace gpudoctor::windows {
namespace {

PciId pci_id_of(const PnpDevice& device) {
  static const Pattern in_id("ven_([0-9a-f]{4})&dev_([0-9a-f]{4})");
  const auto found = in_id.search(lower(join(device.ids, " ")));
  if (!found) return {};
  return {int_or_zero(found->at(1), 16), int_or_zero(found->at(2), 16)};
}

// Microsoft Basic Display Adapter, and Windows 7's Standard VGA Graphics Adapter, which only show a picture.
bool has_vendors_driver(const PnpDevice& device) {
  return !has({"", "basicdisplay", "vga", "vgasave"}, lower(device.service));
}

PciGpu gpu_of(const Host& host, const Adapter& adapter, const std::string& source) {
  const PnpDevice& device = adapter.device;
  const PciId id = pci_id_of(device);
  PciGpu gpu{.address = device.pci_address.value_or(""),
             .vendor = vendor_of_pci_id(id.vendor),
             .device_id = id.device,
             .model = has_vendors_driver(device) && !device.name.empty() ? device.name : card_name(host, id),
             .integrated = is_integrated(id),
             .driver = absent(Absence::not_present, source, device.name),
             .problem_code = {device.problem_code, source}};
  if (!has_vendors_driver(device)) return gpu;
  gpu.driver = {device.service, source};
  const RegistryValues values = adapter.driver.value_or({});
  if (const std::string version = registry_text(values, "DriverVersion"); !version.empty()) {
    gpu.driver_version = {version, adapter.driver.source};
  }
  if (const auto bytes = parse_int(registry_text(values, "HardwareInformation.qwMemorySize")); bytes > 0) {
    gpu.memory_bytes = {*bytes, adapter.driver.source};
  }
  return gpu;
}

}  // namespace

std::string registry_text(const RegistryValues& values, std::string_view name) {
  for (const auto& [known, texts] : values) {
    if (lower(known) == lower(name) && !texts.empty()) return texts.front();
  }
  return {};
}

std::optional<std::string> nvidia_numbering(std::string_view windows_version) {
  const Version version(windows_version);
  if (version.size() != 4 || version[2] < 10 || version[2] > 19 || version[3] > 9999) return std::nullopt;
  return cat(version[2] % 10, zero_padded(version[3] / 100, 2), '.', zero_padded(version[3] % 100, 2));
}

void describe_adapters(const Host& host, const Fact<std::vector<Adapter>>& adapters, Facts& facts) {
  if (!adapters) {
    facts.pci.gpus = facts.nvidia.module_version = adapters.origin();
    return;
  }
  std::vector<PciGpu> cards;
  for (const Adapter& adapter : *adapters) {
    if (const PciId id = pci_id_of(adapter.device); id.vendor != 0 && can_compute(id)) {
      cards.push_back(gpu_of(host, adapter, adapters.source));
    } else {
      facts.pci.other_displays.push_back(adapter.device.name);
    }
  }
  std::ranges::stable_sort(cards, {}, &PciGpu::address);
  facts.nvidia.module_version = absent(Absence::not_present, adapters.source);
  for (const PciGpu& card : cards) {
    if (card.vendor != Vendor::nvidia || !card.driver || !card.problem_code.is(0)) continue;
    facts.nvidia.module_version = derive(card.driver_version, nvidia_numbering);
  }
  facts.pci.gpus = {std::move(cards), adapters.source};
}

}  // namespace gpudoctor::windows
