#pragma once

#include "model/pci.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// A hexadecimal id or class in sysfs; 0 if it cannot be read.
int pci_number(const Host& host, const std::string& path);

// `folder` is the card's in sysfs. Reading wakes a sleeping card.
PciLink read_pci_link(const Host& host, const std::string& folder);

}  // namespace gpudoctor
