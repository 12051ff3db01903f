// llama.cpp offloads the output layer first and then the layers from the last one down, and the last card takes the
// last of them (src/llama-model.cpp).
#include "fit/placement.hpp"

namespace gpudoctor {
namespace {

class LayerPlacer {
 public:
  LayerPlacer(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards)
      : model_(model),
        cards_(cards),
        working_(working_bytes(model, settings, false)),
        output_working_(working_bytes(model, settings, true)) {
    const std::vector<double> caches = cache_bytes_by_layer(model, settings);
    double largest_cache = 0;
    for (std::size_t i = 0; i < caches.size(); ++i) {
      const double on_cpu = static_cast<int>(i) < settings.cpu_expert_layers ? model.layers[i].expert_bytes : 0;
      layers_.push_back({.weights = model.layers[i].weight_bytes - on_cpu, .cache = caches[i], .layers = 1});
      largest_cache = std::max(largest_cache, caches[i]);
    }
    staging_ = model.largest_layer_tensor + largest_cache;
    if (settings.cpu_expert_layers > 0) make_room_for(model.largest_layer_tensor);
  }

  Placement place() {
    if (auto alone = on_one_card()) return std::move(*alone);
    if (fill(0).whole) return balanced();
    const MemoryUse needed = needed_on_all_cards();
    make_room_for(staging_);
    Placement partial = fill(0);
    partial.needed = needed;
    return partial;
  }

 private:
  // A GPU also works through a prompt for what stays with the CPU, on copies of one tensor after another.
  void make_room_for(double copied) {
    working_ += copied;
    output_working_ = std::max(output_working_, working_);
  }

  // What a card holds before its first layer. Ollama keeps room for a projector on every card (llm/llama_server.go).
  MemoryUse base_of(const GpuMemory& card, bool with_output) const {
    const double reserve = reserve_bytes(model_, card);
    if (!with_output) return {.working = working_, .reserve = reserve + model_.projector_bytes};
    return {.weights = output_weight_bytes(model_) + (card.unified ? model_.input_bytes : 0),
            .working = output_working_,
            .reserve = reserve};
  }

  // Leaves `headroom` free on each card. With `only`, it uses that one alone.
  Placement fill(double headroom, const GpuMemory* only = nullptr) const {
    Placement placement{.cards = std::vector<MemoryUse>(cards_.size())};
    std::size_t left = layers_.size();
    bool output_placed = false;
    for (std::size_t i = cards_.size(); i-- > 0 && left > 0;) {
      if (only && only != &cards_[i]) continue;
      const double room = cards_[i].free.value_or(0) - headroom;
      MemoryUse use = base_of(cards_[i], !output_placed);
      while (left > 0 && use.total() + layers_[left - 1].total() <= room) use.add(layers_[--left]);
      if (use.layers == 0) continue;
      output_placed = true;
      placement.cards[i] = use;
      placement.needed.add(use);
    }
    placement.gpu_layers = placement.needed.layers;
    placement.whole = left == 0;
    return placement;
  }

  std::optional<Placement> on_one_card() const {
    if (cards_.empty()) return std::nullopt;
    Placement placement = fill(0, &*std::ranges::max_element(cards_, {}, &GpuMemory::free));
    return placement.whole ? std::optional(std::move(placement)) : std::nullopt;
  }

  // The division that leaves the most free on the fullest card.
  Placement balanced() const {
    double headroom = 0;
    for (double too_much = std::ranges::max(cards_, {}, &GpuMemory::free).free.value_or(0);
         too_much - headroom > too_much / 1024 + 1;) {
      const double middle = (headroom + too_much) / 2;
      (fill(middle).whole ? headroom : too_much) = middle;
    }
    return fill(headroom);
  }

  MemoryUse needed_on_all_cards() const {
    MemoryUse needed = base_of(cards_.empty() ? GpuMemory{} : cards_.back(), true);
    for (std::size_t i = 0; i + 1 < cards_.size(); ++i) needed.add(base_of(cards_[i], false));
    for (const MemoryUse& layer : layers_) needed.add(layer);
    return needed;
  }

  const LanguageModel& model_;
  const std::vector<GpuMemory>& cards_;
  std::vector<MemoryUse> layers_;
  double working_;
  double output_working_;
  double staging_ = 0;
};

}  // namespace

Placement place_by_layer(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards) {
  return LayerPlacer(model, settings, cards).place();
}

}  // namespace gpudoctor
