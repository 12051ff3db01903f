#pragma once

#include "model/system.hpp"
#include "model/vulkan.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// From their manifests; none is loaded. Not collected on Windows, which lists them in its registry.
Fact<std::vector<VulkanDriver>> find_vulkan_drivers(const Host& host, const SystemFacts& system);

}  // namespace gpudoctor
