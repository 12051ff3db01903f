// From a GGUF header to a model's layers. The rules are llama.cpp's: src/llama-model.cpp and src/llama-kv-cache.cpp.
#include "probes/models/gguf_model.hpp"

#include <cmath>
#include <set>

#include "base/pattern.hpp"
#include "base/resources.hpp"
#include "knowledge/language_models.hpp"
#include "probes/models/files.hpp"

namespace gpudoctor {
namespace {

// The keys under the architecture's name.
struct ArchitectureKeys {
  const GgufHeader& header;
  std::string prefix;

  const GgufValue* find(std::string_view key) const {
    const auto found = header.keys.find(cat(prefix, key));
    return found == header.keys.end() ? nullptr : &found->second;
  }

  std::optional<double> count(std::string_view key) const { return header.count(cat(prefix, key)); }

  // A key may hold one number, or one for each layer.
  std::optional<double> of_layer(std::string_view key, std::size_t layer) const {
    const GgufValue* value = find(key);
    if (!value || !value->is_list) return count(key);
    if (layer >= value->numbers.size()) throw Malformed(cat(shortened_name(prefix), key, " does not list each layer"));
    return checked_figure(cat(prefix, key), value->numbers[layer]);
  }

  double largest(std::string_view key) const {
    double most = 0;
    if (const GgufValue* value = find(key))
      for (const double number : value->numbers) most = std::max(most, checked_figure(cat(prefix, key), number));
    return most;
  }
};

// Recurrent state, further caches, and layers that run more than once.
std::string first_unsized_key(const ArchitectureKeys& keys, const GgufArchitecture& known) {
  static const Strings attention_keys = words_of_data("probes/models/gguf-attention-keys.txt");
  static const Pattern other_memory(
      R"(^(?:(?:wkv|kda|shortconv|hyper_connection|loop|hrm|metis|posnet)\.|num_loops$|decoder_block_count$))");
  static const Pattern recurrence(R"(^(?:ssm\.|full_attention_interval$|attention\.recurrent_layers$))");
  constexpr std::string_view attention = "attention.";
  for (const auto& [name, value] : keys.header.keys) {
    if (!name.starts_with(keys.prefix)) continue;
    const std::string key = name.substr(keys.prefix.size());
    if (!known.sized_state && recurrence.found_in(key)) return name;
    const auto matches = [&](const std::string& one) { return wildcard_match(one, key.substr(attention.size())); };
    if (key.starts_with(attention) ? std::ranges::none_of(attention_keys, matches) : other_memory.found_in(key))
      return name;
  }
  for (const char* key : {"block_count", "embedding_length", "attention.head_count"})
    if (keys.largest(key) == 0) return keys.prefix + key;
  if (known.sized_state && keys.largest("ssm.state_size") == 0) return keys.prefix + "ssm.state_size";
  return {};
}

void weigh_outside_layers(const GgufTensor& tensor, LanguageModel& model) {
  // Ollama keeps the encoders in the model's own file.
  static const Pattern encoder(R"(^(?:v|a|s|mm)\.)");
  static const Pattern looked_up(R"(^(?:token_embd|position_embd|token_types|per_layer_token_embd)\.weight$)");
  (encoder.found_in(tensor.name)     ? model.projector_bytes
   : looked_up.found_in(tensor.name) ? model.input_bytes
                                     : model.output_bytes) += tensor.bytes;
}

// Returns the layers that are recurrent.
std::set<std::size_t> weigh_tensors(const GgufHeader& header, const GgufArchitecture& known, LanguageModel& model) {
  static const Pattern in_layer(R"(^blk\.(\d{1,6})\.)");
  static const Pattern keeps_state(R"(\.(?:ssm_|time_mix_|shortconv|indexer|cross_attn))");
  std::set<std::size_t> recurrent;
  for (const GgufTensor& tensor : header.tensors) {
    model.stored_bytes += tensor.bytes;
    const auto number = in_layer.capture(tensor.name);
    const auto index = static_cast<std::size_t>(int_or_zero(number.value_or("")));
    if (!number || model.layers.empty()) {
      weigh_outside_layers(tensor, model);
      continue;
    }
    if (index >= model.layers.size())
      throw Malformed(cat("it claims ", model.layers.size(), " layers, and has ", shortened_name(tensor.name)));
    model.layers[index].weight_bytes += tensor.bytes;
    if (contains(tensor.name, "_exps.")) model.layers[index].expert_bytes += tensor.bytes;
    model.largest_layer_tensor = std::max(model.largest_layer_tensor, tensor.bytes);
    if (!keeps_state.found_in(tensor.name)) continue;
    recurrent.insert(index);
    if (!known.sized_state && model.unsized_by.empty()) model.unsized_by = shortened_name(tensor.name);
  }
  return recurrent;
}

// Without an output tensor, a model that generates uses its embedding for that, and an encoder has no logits.
void describe_output(const GgufHeader& header, LanguageModel& model) {
  const GgufTensor* embedding = find_by(header.tensors, &GgufTensor::name, "token_embd.weight");
  if (embedding && embedding->shape.size() == 2) model.vocabulary = embedding->shape[1];
  if (find_by(header.tensors, &GgufTensor::name, "output.weight")) return;
  if (!model.generates) model.vocabulary = 0;
  if (model.generates && embedding) model.tied_bytes = embedding->bytes;
}

// Empty where nothing says whether this layer has the model's sliding window.
std::optional<bool> has_window(const ArchitectureKeys& keys, const GgufArchitecture& known, std::size_t layer) {
  constexpr std::string_view key = "attention.sliding_window_pattern";
  if (known.period == 1) return false;
  if (const GgufValue* pattern = keys.find(key); pattern && pattern->is_list)
    return layer < pattern->numbers.size() && pattern->numbers[layer] != 0;
  if (known.period == 0) return std::nullopt;
  const auto period = static_cast<std::size_t>(keys.count(key).value_or(known.period));
  return period == 0 || layer % period != (known.full_first ? 0 : period - 1);
}

void describe_attention(const ArchitectureKeys& keys, const GgufArchitecture& known, std::size_t index,
                        LanguageModel& model) {
  ModelLayer& layer = model.layers[index];
  const double heads = keys.of_layer("attention.head_count", index).value_or(0);
  const double implied_length = std::floor(model.width / (heads > 0 ? heads : model.heads));
  layer.kv_heads = keys.of_layer("attention.head_count_kv", index).value_or(heads);
  layer.key_length = keys.count("attention.key_length").value_or(implied_length);
  layer.value_length = keys.count("attention.value_length").value_or(implied_length);

  // Where the architecture has a window of its own, llama.cpp may prefer that to the key's.
  const double declared = keys.count("attention.sliding_window").value_or(known.window);
  const auto slides = declared > 0 ? has_window(keys, known, index) : false;
  model.unplaced_window = !slides.has_value();
  if (slides == true) {
    layer.window = std::max<double>(declared, known.window);
    layer.key_length = keys.count("attention.key_length_swa").value_or(layer.key_length);
    layer.value_length = keys.count("attention.value_length_swa").value_or(layer.value_length);
  }

  // A conversion without the _mla keys caches every head. Ollama's own give the lengths before the compression.
  const double rank = keys.count("attention.kv_lora_rank").value_or(0);
  if (rank > 0 && keys.find("attention.key_length_mla")) {
    layer.kv_heads = 1;
    layer.key_length = std::max(layer.key_length, rank + keys.count("rope.dimension_count").value_or(0));
    layer.value_length = 0;
  }
  if (layer.kv_heads > 0 && layer.key_length == 0) throw Malformed("its attention heads have a length of 0");
}

// The last inputs of the convolution, and the state itself, both as 32-bit numbers.
double recurrent_state_bytes(const ArchitectureKeys& keys) {
  const double inner = keys.largest("ssm.inner_size");
  const double state = keys.largest("ssm.state_size");
  const double earlier_inputs = std::max(keys.largest("ssm.conv_kernel") - 1, 0.0);
  return 4 * (earlier_inputs * (inner + 2 * keys.largest("ssm.group_count") * state) + state * inner);
}

void describe_caches(const ArchitectureKeys& keys, const GgufArchitecture& known,
                     const std::set<std::size_t>& recurrent, LanguageModel& model) {
  // The last layers may read an earlier one's cache, or serve only to draft tokens.
  const double without_cache = keys.largest("attention.shared_kv_layers") + keys.largest("nextn_predict_layers");
  if (without_cache >= static_cast<double>(model.layers.size())) {
    model.unsized_by = shortened_name(keys.prefix + "block_count");
    return;
  }
  for (std::size_t i = 0; i < model.layers.size() - static_cast<std::size_t>(without_cache); ++i) {
    if (recurrent.contains(i)) {
      model.layers[i].state_bytes = recurrent_state_bytes(keys);
    } else {
      describe_attention(keys, known, i, model);
    }
  }
  if (std::ranges::all_of(model.layers, [](const ModelLayer& layer) { return layer.kv_heads == 0; }))
    throw Malformed("no layer has a head for its cache");
}

}  // namespace

void describe_gguf(const GgufHeader& header, LanguageModel& model) {
  const std::string architecture = lookup(header.keys, "general.architecture").value_or(GgufValue{}).text;
  if (architecture.empty()) throw Malformed("it names no general.architecture");
  if (architecture == "clip") throw Malformed("it is a vision projector; name the model that it goes with");
  if (header.keys.contains("adapter.type")) throw Malformed("it is an adapter; name the model that it goes with");
  if (header.tensors.empty()) throw Malformed("it holds no tensors");

  const ArchitectureKeys keys{header, architecture + '.'};
  const GgufArchitecture known = gguf_architecture(architecture);
  const double layers = keys.count("block_count").value_or(0);
  model.layers.resize(static_cast<std::size_t>(checked_figure(keys.prefix + "block_count", layers, most_model_layers)));
  model.architecture = shortened_name(architecture);
  model.unsized_by = shortened_name(first_unsized_key(keys, known));
  model.generates = keys.count("attention.causal") != 0;
  model.flash_attention = !known.no_flash_attention;
  model.width = keys.largest("embedding_length");
  model.heads = keys.largest("attention.head_count");
  model.vocabulary = keys.largest("vocab_size");
  if (const double context = keys.largest("context_length"); context > 0)
    model.trained_context = static_cast<int>(context);
  const double dense = keys.largest("feed_forward_length");
  const double expert = keys.largest("expert_feed_forward_length");
  model.feed_forward_values =
      feed_forward_values(model.width, dense, keys.largest("expert_used_count"), expert > 0 ? expert : dense);

  const std::set<std::size_t> recurrent = weigh_tensors(header, known, model);
  describe_output(header, model);
  if (model.unsized_by.empty() && model.generates) describe_caches(keys, known, recurrent, model);
}

}  // namespace gpudoctor
