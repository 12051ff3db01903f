#include "probes/bench/rating.hpp"

#include "knowledge/nvidia.hpp"
#include "knowledge/throughput.hpp"

namespace gpudoctor {
namespace {

// Multiprocessors or compute units, and their clock.
struct Cores {
  std::optional<int> units;
  std::optional<int> clock_mhz;
};

const OpenclDevice* first_opencl_view(const Facts& facts, const Device& device) {
  if (!facts.opencl.icds) return nullptr;
  for (const Icd& icd : *facts.opencl.icds) {
    if (!icd.platforms) continue;
    for (const OpenclPlatform& platform : *icd.platforms)
      if (const auto* view = find_by(platform.devices, &OpenclDevice::device, device.name)) return view;
  }
  return nullptr;
}

Cores cores_of(const Facts& facts, const Device& device) {
  if (const CudaDevice* cuda = cuda_view(facts, device)) return {cuda->multiprocessors, cuda->clock_mhz};
  if (const KfdGpu* kfd = kfd_view(facts, device)) return {kfd->compute_units, kfd->clock_mhz};
  // From gfx10 on, one of AMD's runtimes counts compute units in pairs and another singly.
  const OpenclDevice* opencl = first_opencl_view(facts, device);
  if (!opencl || wildcard_match("gfx1???", device.architecture.value_or(""))) return {};
  return {opencl->compute_units, opencl->clock_mhz};
}

// Multiply-adds that a unit starts in one clock.
std::optional<int> lanes_of(const Device& device, const std::string& test) {
  const bool geforce = contains(device.model, "GeForce");
  if (const NvidiaArchitecture* nvidia = architecture_of(compute_capability(device))) {
    if (test == "fp32") return nvidia->fp32_lanes;
    // One capability covers chips with 8 and with 64.
    if (test == "fp64") return device.architecture == "sm_35" ? std::nullopt : nvidia->fp64_lanes;
  }
  return multiply_adds_per_clock(device.architecture.value_or(""),
                                 test == "tensor" && geforce ? "tensor_geforce" : test);
}

std::optional<double> memory_peak(const Facts& facts, const Device& device) {
  const NvmlDevice* nvml = nvml_view(facts, device);
  if (device.integrated || (nvml && nvml->mig_enabled.is(true))) return std::nullopt;
  const CudaDevice* cuda = cuda_view(facts, device);
  if (cuda && cuda->memory_clock_mhz > 0 && cuda->memory_bus_bits > 0)
    return 2.0 * *cuda->memory_clock_mhz * *cuda->memory_bus_bits / 8 / 1e3;
  const OpenclDevice* opencl = first_opencl_view(facts, device);
  return rated_memory_bandwidth(opencl ? opencl->model : device.model);
}

std::optional<double> link_peak(const Facts& facts, const Device& device) {
  const PciGpu* pci = pci_view(facts, device);
  if (!pci || device.integrated) return std::nullopt;
  const PciLink& link = pci->link;
  if (!link.card_width || !link.slot_width || !link.card_generation || !link.slot_generation) return std::nullopt;
  return pcie_bandwidth(std::min(*link.card_generation, *link.slot_generation),
                        std::min(*link.card_width, *link.slot_width));
}

}  // namespace

std::optional<int> rated_clock_mhz(const Facts& facts, const Device& device) {
  const std::optional<int> clock = cores_of(facts, device).clock_mhz;
  return clock > 0 ? clock : std::nullopt;
}

std::optional<double> peak_of(const Facts& facts, const Device& device, const std::string& test) {
  if (device.type != DeviceType::GPU) return std::nullopt;
  if (test == "memory") return memory_peak(facts, device);
  if (test == "upload" || test == "download") return link_peak(facts, device);
  const Cores cores = cores_of(facts, device);
  const std::optional<int> lanes = lanes_of(device, test);
  if (!lanes || cores.units <= 0 || cores.clock_mhz <= 0) return std::nullopt;
  return 2.0 * *lanes * *cores.units * *cores.clock_mhz / 1e3;
}

bool lacks_tensor_cores(const Facts& facts, const Device& device) {
  const PciGpu* pci = pci_view(facts, device);
  const NvidiaArchitecture* family =
      pci && pci->vendor == Vendor::nvidia && pci->device_id ? architecture_of_pci_id(*pci->device_id) : nullptr;
  return (family && has(family->chips, "TU116")) || contains(device.model, "GTX 16");
}

}  // namespace gpudoctor
