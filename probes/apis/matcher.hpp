#pragma once

#include <algorithm>

#include "model/device.hpp"

namespace gpudoctor {

struct DeviceView {
  Vendor vendor;
  std::optional<std::string> pci_address;
  std::string model;
  std::optional<Private<Privacy::uuid>> uuid = {};
};

// Finds the card for each device of one source, and gives no card to two of them unless the address says so.
class Matcher {
 public:
  explicit Matcher(std::vector<Device>& cards) : cards_(cards) {}

  Device& card_for(const DeviceView& seen) {
    std::size_t index = find([&](const Device& card) {
      return (seen.pci_address && card.pci_address == seen.pci_address) ||
             (seen.uuid && card.uuid && *card.uuid == *seen.uuid);
    });
    if (index == cards_.size()) {
      index = find([&](const Device& card) { return could_be(card, seen) && card.model == seen.model; });
    }
    if (index == cards_.size()) index = find([&](const Device& card) { return could_be(card, seen); });
    if (index == cards_.size()) cards_.push_back({.model = seen.model, .vendor = seen.vendor});
    taken_.push_back(index);
    Device& card = cards_[index];
    if (!card.pci_address) card.pci_address = seen.pci_address;
    if (!card.uuid) card.uuid = seen.uuid;
    return card;
  }

 private:
  template <class Test>
  std::size_t find(Test test) const {
    return std::ranges::find_if(cards_, test) - cards_.begin();
  }

  bool could_be(const Device& card, const DeviceView& seen) const {
    const auto index = static_cast<std::size_t>(&card - cards_.data());
    return card.vendor == seen.vendor && !(card.pci_address && seen.pci_address) &&
           std::ranges::find(taken_, index) == taken_.end();
  }

  std::vector<Device>& cards_;
  std::vector<std::size_t> taken_;
};

inline void add_api(Device& device, std::string_view api) {
  add_once(device.apis, api);
  device.usable = true;
}

}  // namespace gpudoctor
