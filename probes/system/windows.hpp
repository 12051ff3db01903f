// The parts of a Windows machine.
#pragma once

#include "model/facts.hpp"
#include "os/host.hpp"
#include "os/registry.hpp"

namespace gpudoctor::windows {

// The processor, the memory, the release of Windows and the user.
SystemFacts probe_system(const Host& host);

// The first text of a value, whatever the case of its name; empty if there is none.
std::string registry_text(const RegistryValues& values, std::string_view name);

// A display controller with the registry's entry for its driver.
struct Adapter {
  PnpDevice device;
  Fact<RegistryValues> driver;
};

// Fills the PCI bus, and the version of NVIDIA's driver if that runs a card.
void describe_adapters(const Host& host, const Fact<std::vector<Adapter>>& adapters, Facts& facts);

// "551.86" for 31.0.15.5186, which is how Windows numbers that driver and its files.
std::optional<std::string> nvidia_numbering(std::string_view windows_version);

}  // namespace gpudoctor::windows
