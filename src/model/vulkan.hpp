#pragma once

#include "model/pci.hpp"

namespace gpudoctor {

// A driver that Vulkan's loader will try, by its manifest.
struct VulkanDriver {
  std::string manifest;
  std::string library;
  bool found = false;             // its library
  bool software = false;          // it computes on the CPU
  Vendor vendor = Vendor::other;  // of the cards that it drives
  GPUDOCTOR_FIELDS(manifest, library, found, software, vendor)
};

}  // namespace gpudoctor
