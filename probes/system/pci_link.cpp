#include "probes/system/linux.hpp"

#include <algorithm>
#include <array>

namespace gpudoctor {
namespace {

// Integrated and virtual devices give 0 or 255.
Fact<int> link_width_in(const Host& host, const std::string& path) {
  return derive(host.read_number(path), [](std::int64_t lanes) {
    return lanes >= 1 && lanes <= 32 ? std::optional(static_cast<int>(lanes)) : std::nullopt;
  });
}

Fact<int> link_generation_in(const Host& host, const std::string& path) {
  static const std::map<std::int64_t, int> by_gigatransfers{{2, 1}, {5, 2}, {8, 3}, {16, 4}, {32, 5}, {64, 6}};
  return derive(host.read_number(path), [](std::int64_t speed) { return lookup(by_gigatransfers, speed); });
}

// AMD's and Intel's cards hold a switch, two bridges deep. Its upper port is the card's end of the slot's link.
std::string edge_of_card(const Host& host, const std::string& device, int vendor) {
  const std::string upper_port = dir_name(dir_name(device));
  const auto same_maker = [&](const std::string& folder) { return pci_number(host, folder + "/vendor") == vendor; };
  const bool has_switch = vendor_of_pci_id(vendor) != Vendor::nvidia && same_maker(dir_name(device)) &&
                          same_maker(upper_port) && host.exists(dir_name(upper_port) + "/vendor");
  return has_switch ? upper_port : device;
}

// A hypervisor's port says nothing of the real slot: QEMU's gives x32, or x1 (qemu,
// hw/pci-bridge/gen_pcie_root_port.c).
bool is_emulated_port(const Host& host, const std::string& port) {
  constexpr std::array hypervisors{0x1b36, 0x15ad, 0x1414, 0x1d0f, 0x1ae0};  // QEMU, VMware, Microsoft, Amazon, Google
  return std::ranges::count(hypervisors, pci_number(host, port + "/vendor")) > 0;
}

}  // namespace

int pci_number(const Host& host, const std::string& path) {
  return static_cast<int>(host.read_number(path, 16).value_or(0) & 0xFFFFFF);
}

PciLink read_pci_link(const Host& host, const std::string& folder) {
  const std::string edge = edge_of_card(host, host.resolved(folder), pci_number(host, folder + "/vendor"));
  PciLink link{.width = link_width_in(host, edge + "/current_link_width"),
               .card_width = link_width_in(host, edge + "/max_link_width"),
               .generation = link_generation_in(host, edge + "/current_link_speed"),
               .card_generation = link_generation_in(host, edge + "/max_link_speed")};
  const std::string slot = dir_name(edge);
  if (is_emulated_port(host, slot)) {
    link.slot_width = link.slot_generation = absent(Absence::unsupported, slot, "a virtual port");
  } else {
    link.slot_width = link_width_in(host, slot + "/max_link_width");
    link.slot_generation = link_generation_in(host, slot + "/max_link_speed");
  }
  return link;
}

}  // namespace gpudoctor
