#include "fit/sizes.hpp"

#include <cmath>

namespace gpudoctor {
namespace {

constexpr double mebibyte = 1 << 20;

double rounded_up(double value, double step) { return std::ceil(value / step) * step; }

// A window also holds the tokens being computed, of which vLLM has two batches under way.
// llama.cpp's src/llama-kv-cache-iswa.cpp, and vLLM's config/vllm.py.
double cached_tokens(const LanguageModel& model, const RunSettings& settings, const ModelLayer& layer) {
  const bool vllm = model.runner == ModelRunner::vllm;
  double tokens = settings.context;
  if (layer.window > 0) tokens = std::min(tokens, layer.window + (vllm ? 2.0 : 1.0) * settings.batch);
  return rounded_up(tokens, vllm ? 64 : 256) * settings.parallel;
}

double cached_values(const LanguageModel& model, const RunSettings& settings, const ModelLayer& layer) {
  return cached_tokens(model, settings, layer) * layer.kv_heads * (layer.key_length + layer.value_length);
}

// llama.cpp has one buffer, as large as its largest step: a layer, or the logits of a whole batch.
double ggml_working_bytes(const LanguageModel& model, const RunSettings& settings, bool with_output) {
  // An encoder takes its whole input at once.
  const double batch = model.generates ? settings.batch : settings.context;
  const double pairs = batch * rounded_up(settings.context, 256);
  // The attention mask stands in 32 and in 16 bits. Without flash attention, so do the scores of every head in 32.
  double layer = 4 * batch * (model.feed_forward_values + 6 * model.width) + 6 * pairs;
  if (!model.flash_attention) layer += 4 * pairs * model.heads;
  // On CUDA, flash attention first turns one layer's cache into 16 bits (ggml/src/ggml-cuda/fattn.cu).
  if (settings.kv_type != "f16") {
    double most = 0;
    for (const ModelLayer& one : model.layers) most = std::max(most, cached_values(model, settings, one));
    layer += 2 * most;
  }
  const double logits = 4 * batch * (model.vocabulary + 3 * model.width) + 4 * pairs;
  return with_output ? std::max(layer, logits) : layer;
}

// vLLM measures this when it starts, with a full batch and with a sampler for as many sequences as it allows.
double vllm_working_bytes(const LanguageModel& model, const RunSettings& settings) {
  constexpr double copies_of_logits = 10;
  constexpr double cuda_graphs = 512 * mebibyte;
  const double sequences = settings.batch / 8.0;
  return 2 * (model.feed_forward_values + 6 * model.width) * settings.batch +
         4 * copies_of_logits * sequences * model.vocabulary + cuda_graphs;
}

}  // namespace

std::vector<double> cache_bytes_by_layer(const LanguageModel& model, const RunSettings& settings) {
  const double value_bytes = kv_value_bytes(settings.kv_type);
  std::vector<double> sizes;
  sizes.reserve(model.layers.size());
  for (const ModelLayer& layer : model.layers)
    sizes.push_back(cached_values(model, settings, layer) * value_bytes + layer.state_bytes * settings.parallel);
  return sizes;
}

double output_weight_bytes(const LanguageModel& model) {
  return model.output_bytes + model.tied_bytes + model.projector_bytes;
}

double gpu_weight_bytes(const LanguageModel& model) {
  double sum = output_weight_bytes(model);
  for (const ModelLayer& layer : model.layers) sum += layer.weight_bytes;
  return sum;
}

double working_bytes(const LanguageModel& model, const RunSettings& settings, bool with_output) {
  return model.runner == ModelRunner::vllm ? vllm_working_bytes(model, settings)
                                           : ggml_working_bytes(model, settings, with_output);
}

double reserve_bytes(const LanguageModel& model, const GpuMemory& card) {
  // Ollama lets llama.cpp choose the layers, which then leaves this much free (--fit-target).
  constexpr double ollama_margin = 1024 * mebibyte;
  if (model.runner == ModelRunner::llama_cpp) return driver_bytes;
  if (model.runner == ModelRunner::vllm)
    return driver_bytes + std::max(card.free.value_or(0) - vllm_memory_share * card.total.value_or(0), 0.0);
  const double overhead = parse_double(lookup(model.ollama.variables, "OLLAMA_GPU_OVERHEAD").value_or("")).value_or(0);
  return driver_bytes + std::max(ollama_margin, overhead);
}

std::int64_t whole_bytes(double bytes) { return std::llround(std::min(bytes, 0x1p62)); }

}  // namespace gpudoctor
