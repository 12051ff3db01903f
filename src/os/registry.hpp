// Windows' registry and its tree of devices.
#pragma once

#include "model/fact.hpp"

namespace gpudoctor::windows {

// A number is kept as its digits, and a list of texts as it is.
using RegistryValues = std::map<std::string, Strings>;

// The values of a key under HKEY_LOCAL_MACHINE.
Fact<RegistryValues> read_registry(const std::string& key);

struct PnpDevice {
  Strings ids;  // hardware ids, then compatible ones: PCI\VEN_10DE&DEV_2504&CC_0300
  std::string name;
  std::string service;  // the kernel driver; empty when it has none
  std::string driver_key;
  std::optional<std::string> pci_address;
  int problem_code = 0;
};

// The display controllers on the PCI bus, with or without a driver.
Fact<std::vector<PnpDevice>> display_controllers();
// The registry's entries for the software components of the devices that are present.
std::vector<Fact<RegistryValues>> software_components();

}  // namespace gpudoctor::windows
