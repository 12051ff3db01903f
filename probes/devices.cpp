// Joins what PCI, NVML, CUDA, KFD and OpenCL each see into one list of devices.
#include <algorithm>

#include "knowledge/nvidia.hpp"
#include "probes/collect.hpp"

namespace gpudoctor {
namespace {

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

void add_api(Device& device, std::string_view api) {
  add_once(device.apis, api);
  device.usable = true;
}

void merge_pci(const Facts& facts, std::vector<Device>& cards) {
  for (const PciGpu& seen : facts.pci.gpus.value_or({})) {
    Device card{.model = seen.model, .vendor = seen.vendor, .memory_bytes = seen.memory_bytes.value};
    if (!seen.address.empty()) card.pci_address = seen.address;
    card.integrated = seen.integrated;
    if (seen.vendor == Vendor::nvidia && seen.device_id) {
      if (const auto* known = architecture_of_pci_id(*seen.device_id)) card.architecture = sm_name(known->capability);
    }
    cards.push_back(std::move(card));
  }
}

void merge_nvml(const Facts& facts, std::vector<Device>& cards) {
  Matcher matcher(cards);
  for (const NvmlDevice& seen : facts.nvidia.nvml.devices.value_or({})) {
    // A handle that would not open names no card.
    if (seen.model.empty() && !seen.pci_address) continue;
    Device& card = matcher.card_for({Vendor::nvidia, seen.pci_address, seen.model, seen.uuid});
    if (!seen.model.empty()) card.model = seen.model;
    if (seen.memory_bytes) card.memory_bytes = *seen.memory_bytes;
    if (seen.compute_capability) card.architecture = sm_name(Version(*seen.compute_capability));
  }
}

void merge_cuda(const Facts& facts, std::vector<Device>& cards) {
  Matcher matcher(cards);
  for (const CudaDevice& seen : facts.nvidia.cuda.devices.value_or({})) {
    Device& card = matcher.card_for({Vendor::nvidia, seen.pci_address, seen.model, seen.uuid});
    if (card.cuda_ordinal) continue;  // a second MIG instance
    if (!seen.model.empty()) card.model = seen.model;
    // NVML gives the whole card where CUDA has a MIG slice, or a share that MPS limits. Reserves are far smaller.
    if (!card.memory_bytes || (seen.memory_bytes && *seen.memory_bytes < *card.memory_bytes / 4 * 3))
      card.memory_bytes = seen.memory_bytes;
    if (seen.compute_capability) card.architecture = sm_name(Version(*seen.compute_capability));
    card.cuda_ordinal = seen.ordinal;
    card.integrated = seen.integrated;
    add_api(card, "cuda");
    const NvmlDevice* managed = nvml_view(facts, card);
    card.usable =
        seen.context_status.value_or(0) == 0 && !(managed && managed->compute_mode.is(ComputeMode::prohibited));
  }
}

bool may_open(const Facts& facts, const std::string& path) {
  for (const DeviceNode& node : facts.system.device_nodes.value_or({})) {
    if (node.path == path) return node.access == NodeAccess::allowed;
  }
  return !facts.system.device_nodes;
}

void merge_kfd(const Facts& facts, std::vector<Device>& cards) {
  Matcher matcher(cards);
  for (const KfdGpu& seen : facts.amd.gpus.value_or({})) {
    Device& card = matcher.card_for({Vendor::amd, seen.pci_address, seen.model});
    if (!seen.model.empty()) card.model = seen.model;
    if (!seen.gfx.empty()) card.architecture = seen.gfx;
    const PciGpu* on_bus = pci_view(facts, card);
    const bool render_node_opens = !on_bus || !on_bus->render_node || may_open(facts, *on_bus->render_node);
    if (may_open(facts, "/dev/kfd") && render_node_opens) add_api(card, "rocm");
  }
}

// Calls `visit` with the devices of each platform.
template <class Visit>
void for_each_platform(Facts& facts, Visit visit) {
  if (!facts.opencl.icds) return;
  for (Icd& icd : *facts.opencl.icds) {
    if (!icd.platforms) continue;
    for (OpenclPlatform& platform : *icd.platforms) visit(platform.devices);
  }
}

DeviceView view_of(const OpenclDevice& seen) { return {seen.vendor, seen.pci_address, seen.model}; }

void merge_opencl(Facts& facts, std::vector<Device>& cards, Device& cpu) {
  for_each_platform(facts, [&](const std::vector<OpenclDevice>& devices) {
    Matcher matcher(cards);
    for (const OpenclDevice& seen : devices) {
      if (seen.type == OpenclDeviceType::cpu) add_api(cpu, "opencl");
      if (seen.type != OpenclDeviceType::gpu) continue;
      Device& card = matcher.card_for(view_of(seen));
      if (!card.cuda_ordinal) {
        if (!seen.model.empty() && seen.model != seen.architecture) card.model = seen.model;
        card.usable = true;
      }
      if (!card.memory_bytes) card.memory_bytes = seen.memory_bytes;
      if (!card.architecture) card.architecture = seen.architecture;
      add_once(card.apis, "opencl");
    }
  });
}

// After the cards have their numbers.
void name_opencl_devices(Facts& facts, std::vector<Device>& cards, const Device& cpu) {
  for_each_platform(facts, [&](std::vector<OpenclDevice>& devices) {
    Matcher matcher(cards);
    for (OpenclDevice& seen : devices) {
      if (seen.type == OpenclDeviceType::cpu) seen.device = cpu.name;
      if (seen.type == OpenclDeviceType::gpu) seen.device = matcher.card_for(view_of(seen)).name;
    }
  });
}

Device cpu_device(const SystemFacts& system) {
  const std::string model = system.cpu.model.value_or("");
  const Vendor vendor = contains(model, "AMD") ? Vendor::amd : contains(model, "Intel") ? Vendor::intel : Vendor::other;
  return {.name = "/device:CPU:0",
          .type = DeviceType::CPU,
          .model = model,
          .vendor = vendor,
          .memory_bytes = system.memory.total_bytes.value,
          .architecture = system.cpu.architecture.value,
          .apis = {"native"},
          .usable = true};
}

}  // namespace

void correlate_devices(Facts& facts) {
  Device cpu = cpu_device(facts.system);
  std::vector<Device> cards;
  merge_pci(facts, cards);
  merge_nvml(facts, cards);
  merge_cuda(facts, cards);
  merge_kfd(facts, cards);
  merge_opencl(facts, cards, cpu);

  std::ranges::stable_sort(cards, [](const Device& a, const Device& b) {
    const auto position = [](const Device& card) {
      return std::pair(card.pci_address ? card.pci_address->size() : std::string::npos, card.pci_address);
    };
    return position(a) < position(b);
  });
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i].name = cat("/device:GPU:", i);
  name_opencl_devices(facts, cards, cpu);

  if (facts.source != FactSource::log || facts.system.cpu.model) cards.insert(cards.begin(), std::move(cpu));
  facts.devices = std::move(cards);
}

}  // namespace gpudoctor
