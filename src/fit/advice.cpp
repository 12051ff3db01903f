#include "fit/advice.hpp"

#include <cmath>

namespace gpudoctor {
namespace {

// A shorter one is of little use, and no advice.
constexpr int least_useful_context = 1024;

Remedy with_launch(const FitCase& asked, const RunSettings& settings, const Placement& placement, Message text) {
  Remedy remedy = launch(asked.model, settings, placement, asked.cards, asked.facts);
  remedy.text.sequel.insert(remedy.text.sequel.begin(), std::move(text));
  return remedy;
}

std::optional<Remedy> if_it_fits(const FitCase& asked, const RunSettings& settings, Message text) {
  const Placement placement = place_model(asked.model, settings, asked.cards);
  return placement.whole ? std::optional(with_launch(asked, settings, placement, std::move(text))) : std::nullopt;
}

std::optional<Remedy> free_the_cards(const FitCase& asked) {
  if (!place_model(asked.model, asked.settings, emptied(asked.cards)).whole) return std::nullopt;
  Strings holders;
  for (const GpuMemory& card : asked.cards)
    for (const std::string& holder : card.holders) add_once(holders, holder);
  const auto is_ollama = [](const std::string& holder) { return holder.starts_with("ollama"); };
  Remedy remedy{holders.empty() ? say("fit.free-memory")
                                : say("fit.stop-holders").with("holders", join(holders, ", "))};
  if (asked.model.runner == ModelRunner::ollama || std::ranges::any_of(holders, is_ollama)) {
    remedy.text.sequel.push_back(say("fit.ollama-loaded"));
    remedy.action = inspect({"ollama", "ps"});
  }
  return remedy;
}

std::optional<Remedy> shorten_context(const FitCase& asked, int max_context) {
  RunSettings settings = asked.settings;
  settings.context = max_context / least_useful_context * least_useful_context;
  if (settings.context == 0) return std::nullopt;
  return if_it_fits(asked, settings, say("fit.shorten").with("context", settings.context));
}

std::optional<Remedy> quantise_cache(const FitCase& asked) {
  RunSettings settings = asked.settings;
  for (const std::string& type : smaller_kv_types(asked.model, asked.settings.kv_type)) {
    settings.kv_type = type;
    if (auto remedy = if_it_fits(asked, settings, say("fit.quantise-cache").with("type", type))) return remedy;
  }
  return std::nullopt;
}

std::optional<Remedy> serve_fewer(const FitCase& asked) {
  RunSettings settings = asked.settings;
  int most = 0;
  for (int too_many = settings.parallel; too_many - most > 1;) {
    settings.parallel = most + (too_many - most) / 2;
    (place_model(asked.model, settings, asked.cards).whole ? most : too_many) = settings.parallel;
  }
  settings.parallel = most;
  return most > 0 ? if_it_fits(asked, settings, say("fit.fewer").with("count", most)) : std::nullopt;
}

// A token uses few of the experts, so they slow the CPU down far less than whole layers do.
std::optional<Remedy> keep_experts_on_cpu(const FitCase& asked) {
  if (asked.model.runner != ModelRunner::llama_cpp) return std::nullopt;
  RunSettings settings = asked.settings;
  for (const ModelLayer& layer : asked.model.layers) {
    const int count = ++settings.cpu_expert_layers;
    if (layer.expert_bytes == 0) continue;
    if (auto remedy = if_it_fits(asked, settings, say("fit.cpu-experts").with("count", count))) return remedy;
  }
  return std::nullopt;
}

std::optional<Remedy> offload_partly(const FitCase& asked, const Placement& placement) {
  const LanguageModel& model = asked.model;
  if (model.runner == ModelRunner::vllm) {
    const double cards = placement.tensor_parallel * placement.pipeline_parallel;
    const double moved = std::ceil(placement.shortfall / 0x1p30) * 0x1p30 * cards;
    if (moved > gpu_weight_bytes(model) - output_weight_bytes(model)) return std::nullopt;
    return with_launch(asked, asked.settings, placement, say("fit.cpu-weights").with("size", size_text(moved)));
  }
  if (placement.gpu_layers == 0) return std::nullopt;
  const std::vector<double> caches = cache_bytes_by_layer(model, asked.settings);
  double on_cpu = model.input_bytes;
  for (std::size_t i = 0; i + placement.gpu_layers < caches.size(); ++i)
    on_cpu += model.layers[i].weight_bytes + caches[i];
  return with_launch(asked, asked.settings, placement,
                     say(model.runner == ModelRunner::ollama ? "fit.ollama-splits" : "fit.cpu-layers")
                         .with("count", placement.gpu_layers)
                         .with("size", size_text(on_cpu)));
}

Remedy take_smaller_model(const FitCase& asked, const Placement& placement) {
  const double missing = placement.needed.total() - free_memory_of(asked.cards).value_or(0);
  const double share = 1 - missing / placement.needed.weights;
  if (missing <= 0 || share < 0.1) return {say("fit.smaller-model")};
  return {say("fit.smaller-weights").with("size", size_text(share * asked.model.stored_bytes))};
}

}  // namespace

Remedy how_to_run(const FitCase& asked, const Placement& placement) {
  return with_launch(asked, asked.settings, placement, say("fit.run"));
}

std::vector<Remedy> ways_to_fit(const FitCase& asked, const Placement& placement, int max_context) {
  std::vector<Remedy> remedies;
  const auto offer = [&](std::optional<Remedy> remedy) {
    if (remedy) remedies.push_back(std::move(*remedy));
  };
  offer(free_the_cards(asked));
  offer(shorten_context(asked, max_context));
  offer(quantise_cache(asked));
  offer(serve_fewer(asked));
  const bool can_be_whole = !remedies.empty();
  // Moving a part to the CPU frees nothing where both have the same memory.
  if (std::ranges::none_of(asked.cards, &GpuMemory::unified)) {
    auto experts = keep_experts_on_cpu(asked);
    offer(experts ? std::move(experts) : offload_partly(asked, placement));
  }
  if (!can_be_whole) offer(take_smaller_model(asked, placement));
  return remedies;
}

}  // namespace gpudoctor
