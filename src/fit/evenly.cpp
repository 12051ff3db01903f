// vLLM divides every layer among --tensor-parallel-size cards, and the layers among --pipeline-parallel-size such
// groups (vllm/config/model.py).
#include <cmath>
#include <numeric>

#include "fit/placement.hpp"

namespace gpudoctor {
namespace {

bool divides_heads(const LanguageModel& model, int parts) {
  const auto divides = [&](const ModelLayer& layer) {
    return layer.kv_heads == 0 || std::fmod(layer.kv_heads, parts) == 0 || std::fmod(parts, layer.kv_heads) == 0;
  };
  return std::fmod(model.heads, parts) == 0 && std::ranges::all_of(model.layers, divides);
}

// Whichever layers a stage of the pipeline gets, they take no more than the largest ones.
double sum_of_largest(std::vector<double> sizes, int count) {
  std::ranges::sort(sizes, std::greater());
  return std::accumulate(sizes.begin(), sizes.begin() + count, 0.0);
}

MemoryUse share_of_one_card(const LanguageModel& model, const RunSettings& settings, int tensor, int pipeline) {
  const int layers = (static_cast<int>(model.layers.size()) + pipeline - 1) / pipeline;
  std::vector<double> caches = cache_bytes_by_layer(model, settings);
  std::vector<double> weights;
  for (std::size_t i = 0; i < caches.size(); ++i) {
    weights.push_back(model.layers[i].weight_bytes);
    // A card keeps at least one head, so a latent cache stands whole on each.
    caches[i] /= std::clamp<double>(model.layers[i].kv_heads, 1, tensor);
  }
  return {.weights = (sum_of_largest(weights, layers) + model.output_bytes) / tensor + model.projector_bytes,
          .cache = sum_of_largest(caches, layers),
          .working = working_bytes(model, settings, true),
          .layers = layers};
}

Placement place_on_first(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards,
                         int tensor, int pipeline) {
  Placement placement{.tensor_parallel = tensor, .pipeline_parallel = pipeline};
  placement.cards.resize(cards.size());
  MemoryUse share = share_of_one_card(model, settings, tensor, pipeline);
  for (int i = 0; i < tensor * pipeline; ++i) {
    share.reserve = reserve_bytes(model, cards[i]);
    placement.cards[i] = share;
    placement.needed.add(share);
    placement.shortfall = std::max(placement.shortfall, share.total() - cards[i].free.value_or(0));
  }
  placement.whole = placement.shortfall == 0;
  placement.gpu_layers = placement.whole ? static_cast<int>(model.layers.size()) : 0;
  return placement;
}

// The fewest cards that hold it, or else the layout that comes closest.
Placement best_layout(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards) {
  Placement best = place_on_first(model, settings, cards, 1, 1);
  for (int count = 2; count <= std::ssize(cards) && !best.whole; ++count) {
    int tensor = count;
    while (count % tensor != 0 || !divides_heads(model, tensor)) --tensor;
    for (const int parts : {tensor, 1}) {
      if (count / parts > std::ssize(model.layers)) continue;
      Placement next = place_on_first(model, settings, cards, parts, count / parts);
      if (next.shortfall < best.shortfall) best = std::move(next);
    }
  }
  return best;
}

}  // namespace

Placement place_evenly(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards) {
  if (cards.empty()) return {.needed = place_on_first(model, settings, {GpuMemory{}}, 1, 1).needed};
  std::vector<GpuMemory> freest_first = cards;
  std::ranges::stable_sort(freest_first, std::greater(), &GpuMemory::free);
  Placement placement = best_layout(model, settings, freest_first);
  const std::vector<MemoryUse> uses = placement.cards;
  for (std::size_t i = 0; i < cards.size(); ++i)
    placement.cards[i] = uses[find_by(freest_first, &GpuMemory::name, cards[i].name) - freest_first.data()];
  return placement;
}

}  // namespace gpudoctor
