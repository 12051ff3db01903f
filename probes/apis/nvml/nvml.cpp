#include "knowledge/nvidia.hpp"
#include "probes/apis/apis.hpp"
#include "probes/apis/matcher.hpp"
#include "probes/apis/nvidia.hpp"
#include "probes/apis/nvml/nvml_api.hpp"
#include "probes/job/nvml_feed.hpp"

namespace gpudoctor {
namespace {

std::vector<StuckCall> probe_nvml(const Host& host, Facts& facts, double deadline) {
  return ask_driver(host, "nvml", VendorLibrary::nvml, facts.nvidia.nvml, deadline);
}

void finish_nvml(const Host& host, Facts& facts) {
  if (host.is_live()) settle_broken(facts, "nvml", VendorLibrary::nvml, facts.nvidia.nvml.library);
}

void merge_nvml(const Facts& facts, std::vector<Device>& cards, Device& /*cpu*/) {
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

}  // namespace

Api nvml_api() {
  return {.name = "nvml",
          .probe = probe_nvml,
          .finish = finish_nvml,
          .merge = merge_nvml,
          .workers = {{"nvml", nvml_worker}, {"nvml-client", nvml_client_worker}, {"nvml-feed", nvml_feed_worker}}};
}

}  // namespace gpudoctor
