#include "resolve/mask.hpp"

#include <algorithm>

namespace gpudoctor {
namespace {

constexpr int some_gpu = -1;

std::optional<std::int64_t> index_of_uuid(const std::string& prefix, const std::optional<Strings>& uuids) {
  if (!uuids || prefix.starts_with("MIG-")) return some_gpu;
  for (std::size_t i = 0; i < uuids->size(); ++i) {
    const std::string& uuid = (*uuids)[i];
    // A redacted report no longer has the real one.
    if (!uuid.starts_with("GPU-")) return some_gpu;
    if (lower(uuid).starts_with(lower(prefix))) return static_cast<int>(i);
  }
  return std::nullopt;
}

}  // namespace

Mask read_mask(std::string_view value, const std::optional<Strings>& uuids) {
  Mask mask;
  if (trim(value).empty()) return {.end = Mask::End::empty};
  for (const std::string& piece : split(value, ',')) {
    mask.entry = trim(piece);
    const bool by_uuid = mask.entry.starts_with("GPU-") || mask.entry.starts_with("MIG-");
    const std::optional<std::int64_t> index = by_uuid ? index_of_uuid(mask.entry, uuids) : parse_int(mask.entry);
    if (!by_uuid && (!index || *index < 0)) {
      mask.end = Mask::End::invalid;
    } else if (!index || (uuids && *index >= std::ssize(*uuids))) {
      mask.end = Mask::End::out_of_range;
    } else if (*index != some_gpu && std::ranges::count(mask.chosen, *index) > 0) {
      mask.end = Mask::End::duplicate;
      mask.chosen.clear();
    } else {
      mask.chosen.push_back(static_cast<int>(*index));
      continue;
    }
    break;
  }
  return mask;
}

RocmSelection rocm_selection(const System& facts) {
  RocmSelection selection;
  if (!facts.amd.gpus) return selection;
  for (const KfdGpu& gpu : *facts.amd.gpus) selection.visible.push_back(&gpu);
  // HIP obeys CUDA's variable too, but beside an NVIDIA card that one is meant for the NVIDIA card.
  const bool cudas_serves = !variable(facts, "HIP_VISIBLE_DEVICES") && gpus(facts, Vendor::nvidia).empty();
  for (const char* name : {"ROCR_VISIBLE_DEVICES", cudas_serves ? "CUDA_VISIBLE_DEVICES" : "HIP_VISIBLE_DEVICES"}) {
    const Fact<std::string> value = variable(facts, name);
    if (!value || selection.visible.empty()) continue;
    selection.variable = name;
    selection.mask = read_mask(*value, Strings(selection.visible.size()));
    const auto& chosen = selection.mask.chosen;
    // Unlike CUDA, ROCm keeps what came before a repeat.
    if (selection.mask.end == Mask::End::duplicate || std::ranges::count(chosen, some_gpu) > 0) continue;
    std::vector<const KfdGpu*> kept;
    kept.reserve(chosen.size());
    for (const int index : chosen) kept.push_back(selection.visible[index]);
    selection.visible = std::move(kept);
  }
  return selection;
}

}  // namespace gpudoctor
