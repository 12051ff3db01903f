// No library of ROCm is loaded: the kernel lists its cards.
#include "probes/apis/apis.hpp"
#include "probes/apis/matcher.hpp"

namespace gpudoctor {
namespace {

bool may_open(const Facts& facts, const std::string& path) {
  if (!facts.system.device_nodes) return true;
  const DeviceNode* node = find_by(*facts.system.device_nodes, &DeviceNode::path, path);
  return node && node->access == NodeAccess::allowed;
}

void merge_kfd(const Facts& facts, std::vector<Device>& cards, Device& /*cpu*/) {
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

}  // namespace

Api rocm_api() { return {.name = "rocm", .merge = merge_kfd}; }

}  // namespace gpudoctor
