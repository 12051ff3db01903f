#include "fit/gpu_memory.hpp"

#include "resolve/mask.hpp"

namespace gpudoctor {
namespace {

std::optional<double> as_real(std::optional<std::int64_t> bytes) {
  return bytes && *bytes >= 0 ? std::optional(static_cast<double>(*bytes)) : std::nullopt;
}

std::optional<double> left_of(std::optional<double> total, const Fact<std::int64_t>& used) {
  const auto taken = as_real(used.value);
  return total && taken ? std::optional(std::max(*total - *taken, 0.0)) : std::nullopt;
}

void read_nvidia_memory(const System& facts, const Device& card, GpuMemory& memory) {
  const CudaDevice* opened = cuda_view(facts, card);
  const NvmlDevice* managed = nvml_view(facts, card);
  if (!opened || !card.usable) return;
  // CUDA's size leaves out what the driver keeps for itself, as NVML's figure for used memory does.
  memory.total = as_real(opened->memory_bytes);
  if (card.integrated) {
    memory.unified = true;
    memory.free = as_real(facts.system.memory.available_bytes.value);
    if (memory.free && memory.total) memory.free = std::min(*memory.free, *memory.total);
  } else if (managed && !managed->mig_enabled.is(true)) {
    memory.free = left_of(memory.total, managed->state.memory_used_bytes);
    for (const GpuProcess& process : managed->state.processes.value_or({}))
      if (process.compute) memory.holders.push_back(cat(base_name(process.name), " (", process.pid, ')'));
  }
}

// An integrated Radeon has a part set aside for it, and may borrow more. Not every back end can use both at once.
void read_amd_memory(const System& facts, const Device& card, GpuMemory& memory) {
  const PciGpu* on_bus = pci_view(facts, card);
  if (!on_bus || !card.usable) return;
  memory.free = left_of(memory.total, on_bus->memory_used_bytes);
  if (!card.integrated) return;
  const auto lent = as_real(on_bus->shared_free_bytes.value);
  const auto spare = as_real(facts.system.memory.available_bytes.value);
  if (!memory.free || !lent || !spare) {
    memory.free = memory.total = std::nullopt;
  } else if (const double shared = std::min(*lent, *spare); shared > *memory.free) {
    memory.free = shared;
    memory.total = lent;
    memory.unified = true;
  }
}

std::vector<const Device*> cards_in_order(const System& facts) {
  std::vector<const Device*> cards = facts.candidate_cards;
  if (facts.target.vendor != Vendor::amd) {
    std::ranges::stable_sort(cards, {}, &Device::cuda_ordinal);
    return cards;
  }
  const RocmSelection selection = rocm_selection(facts);
  if (selection.variable.empty()) return cards;
  const auto place = [&](const Device* card) { return std::ranges::find(selection.visible, kfd_view(facts, *card)); };
  std::erase_if(cards, [&](const Device* card) { return place(card) == selection.visible.end(); });
  std::ranges::stable_sort(cards, {}, place);
  return cards;
}

}  // namespace

std::vector<GpuMemory> gpu_memory_of(const System& facts) {
  std::vector<GpuMemory> cards;
  for (const Device* card : cards_in_order(facts)) {
    GpuMemory memory{.name = card->name, .model = card->model, .total = as_real(card->memory_bytes)};
    if (card->vendor == Vendor::nvidia) read_nvidia_memory(facts, *card, memory);
    if (card->vendor == Vendor::amd) read_amd_memory(facts, *card, memory);
    if (card->integrated && !memory.free) memory.total.reset();
    cards.push_back(std::move(memory));
  }
  return cards;
}

std::vector<GpuMemory> emptied(std::vector<GpuMemory> cards) {
  for (GpuMemory& card : cards) card.free = card.total = card.total.value_or(0x1p60);
  return cards;
}

std::optional<double> free_memory_of(const std::vector<GpuMemory>& cards) {
  double sum = 0;
  for (const GpuMemory& card : cards) {
    if (!card.free) return std::nullopt;
    sum += *card.free;
  }
  return sum;
}

}  // namespace gpudoctor
