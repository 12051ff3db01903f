#include "fit/placement.hpp"

namespace gpudoctor {

void MemoryUse::add(const MemoryUse& other) {
  weights += other.weights;
  cache += other.cache;
  working += other.working;
  reserve += other.reserve;
  layers += other.layers;
}

Placement place_model(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards) {
  return (model.runner == ModelRunner::vllm ? place_evenly : place_by_layer)(model, settings, cards);
}

int longest_context(const LanguageModel& model, RunSettings settings, const std::vector<GpuMemory>& cards) {
  constexpr int step = 256;
  constexpr int without_limit = 1 << 20;
  const int limit = std::max(model.trained_context.value_or(without_limit), settings.context);
  const auto fits = [&](int context) {
    settings.context = context;
    return place_model(model, settings, cards).whole;
  };
  const int asked = settings.context;
  if (fits(limit)) return limit;
  int steps = 0;
  for (int too_many = limit / step + 1; too_many - steps > 1;) {
    const int middle = (steps + too_many) / 2;
    (fits(middle * step) ? steps : too_many) = middle;
  }
  return asked > steps * step && fits(asked) ? asked : steps * step;
}

}  // namespace gpudoctor
