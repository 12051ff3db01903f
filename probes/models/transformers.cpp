// From config.json and the tensors to a model's layers. The rules and the keys' other names are vLLM's:
// vllm/transformers_utils/model_arch_config_convertor.py and vllm/config/model.py.
#include "probes/models/transformers.hpp"

#include <cmath>

#include "base/pattern.hpp"
#include "knowledge/language_models.hpp"
#include "probes/models/files.hpp"

namespace gpudoctor {
namespace {

struct ConfigKeys {
  ModelConfig values;

  bool holds(const std::string& key) const { return values.contains(key); }
  Strings texts(const std::string& key) const { return holds(key) ? values.at(key).texts : Strings(); }
  std::string text(const std::string& key) const { return join(texts(key), " "); }

  // Of the first of these names that it has. A list gives its largest.
  std::optional<double> count(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (!holds(name)) continue;
      const std::vector<double>& numbers = values.at(name).numbers;
      if (numbers.empty()) throw Malformed(cat(name, " is not a number"));
      return checked_figure(name, std::ranges::max(numbers));
    }
    return std::nullopt;
  }
};

// Recurrent state, further caches, and layers that differ in ways that the usual keys do not give.
std::string unsized_config_key(const ConfigKeys& keys) {
  static const Pattern other_memory(
      R"(^(?:mamba_|ssm_|linear_(?:attn|conv|key|num)|conv_L_cache|state_size|hybrid_|layers_block_type|block_types|)"
      R"(block_configs|attn_type_list|index_topk|compress_ratios|cross_attention_layers|num_loops|total_ut_steps|swa_))");
  for (const auto& [key, value] : keys.values)
    if (other_memory.found_in(key)) return key;
  for (const std::string& type : keys.texts("layer_types"))
    if (!has({"full_attention", "sliding_attention", "chunked_attention", "attention"}, type)) return type;
  return keys.count({"is_encoder_decoder"}) == 1 ? "is_encoder_decoder" : "";
}

// Returns each layer's number of keys for one token, where the shape of a tensor shows it.
std::map<std::size_t, double> weigh_stored_tensors(const ConfigKeys& keys, const std::vector<StoredTensor>& tensors,
                                                   LanguageModel& model) {
  static const Pattern encoder(R"(vision|visual|audio|projector|^mlp1\.)");
  static const Pattern in_layer(R"((?:^|\.)(?:layers?|h|blocks)\.(\d{1,6})\.)");
  // vLLM computes in 16 bits. The 32-bit tensors of a quantised model are its scales, which stay.
  const bool narrows = !keys.holds("quantization_config") && !keys.holds("compression_config");
  std::map<std::size_t, double> key_widths;
  for (const StoredTensor& tensor : tensors) {
    model.stored_bytes += tensor.bytes;
    const double bytes = narrows && tensor.type == "F32" ? tensor.bytes / 2 : tensor.bytes;
    const auto number = in_layer.capture(tensor.name);
    const auto index = static_cast<std::size_t>(int_or_zero(number.value_or("")));
    if (encoder.found_in(tensor.name)) {
      model.projector_bytes += bytes;
    } else if (!number || index >= model.layers.size()) {
      model.output_bytes += bytes;
    } else {
      model.layers[index].weight_bytes += bytes;
      if (tensor.name.ends_with(".k_proj.weight") && tensor.shape.size() == 2 && tensor.shape[1] == model.width)
        key_widths[index] = checked_figure(tensor.name, tensor.shape[0]);
    }
  }
  return key_widths;
}

double config_kv_heads(const ConfigKeys& keys, double heads) {
  // Falcon 7B and StarCoder have one, whatever else they say.
  if (keys.count({"multi_query"}) == 1 && keys.count({"new_decoder_architecture"}) != 1) return 1;
  return keys
      .count({"n_head_kv", "num_kv_heads", "num_key_value_heads", "multi_query_group_num", "num_attention_groups",
              "attn_config.kv_n_heads"})
      .value_or(heads);
}

// Empty where nothing says whether this layer has the model's sliding window.
std::optional<double> config_window(const ConfigKeys& keys, std::size_t layer) {
  const double window = keys.count({"use_sliding_window"}) == 0 ? 0 : keys.count({"sliding_window"}).value_or(0);
  if (const Strings types = keys.texts("layer_types"); !types.empty()) {
    if (layer >= types.size()) throw Malformed("layer_types does not list each layer");
    if (types[layer] == "chunked_attention") return keys.count({"attention_chunk_size"}).value_or(0);
    return types[layer] == "sliding_attention" ? window : 0;
  }
  if (window == 0) return 0;
  const auto pattern = lookup(keys.values, "sliding_window_pattern");
  if (!pattern || pattern->is_list || pattern->numbers.empty()) return std::nullopt;
  const auto period = static_cast<std::size_t>(checked_figure("sliding_window_pattern", pattern->numbers.front()));
  return period > 0 && (layer + 1) % period != 0 ? window : 0;
}

// vLLM has kernels for three latent sizes. With any other, such as MiniCPM3's, it caches every head in full
// (vllm/model_executor/layers/attention/mla_attention.py).
void describe_latent_layer(const ConfigKeys& keys, double rank, double heads, ModelLayer& layer) {
  const double rope = keys.count({"qk_rope_head_dim"}).value_or(0);
  if (const double latent = rank + rope; latent == 320 || latent == 512 || latent == 576) {
    layer.kv_heads = 1;
    layer.key_length = latent;
  } else {
    layer.kv_heads = heads;
    layer.key_length = layer.value_length = rope + keys.count({"qk_nope_head_dim"}).value_or(rank);
  }
}

void describe_config_layer(const ConfigKeys& keys, std::size_t index, double key_width, LanguageModel& model) {
  ModelLayer& layer = model.layers[index];
  const auto window = config_window(keys, index);
  model.unplaced_window = !window;
  layer.window = window.value_or(0);
  if (const double rank = keys.count({"kv_lora_rank"}).value_or(0); rank > 0) {
    describe_latent_layer(keys, rank, model.heads, layer);
    return;
  }
  layer.key_length = keys.count({"head_dim", "kv_channels", "hidden_size_per_head"}).value_or(0);
  if (layer.window == 0) layer.key_length = keys.count({"global_head_dim"}).value_or(layer.key_length);
  if (layer.key_length == 0) layer.key_length = std::floor(model.width / model.heads);
  layer.kv_heads = config_kv_heads(keys, model.heads);
  if (layer.kv_heads == 0 || layer.key_length == 0) throw Malformed("its attention has no heads, or empty ones");
  // The tensor is right where a configuration relies on a default of its own code.
  if (key_width > 0) layer.kv_heads = std::ceil(key_width / layer.key_length);
  layer.value_length = keys.count({"v_head_dim"}).value_or(layer.key_length);
}

std::optional<int> config_context(const ConfigKeys& keys) {
  auto context = keys.count({"max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "model_max_length",
                             "max_sequence_length", "max_seq_length", "seq_len"});
  if (context.value_or(0) == 0) return std::nullopt;
  // Other kinds of scaling are part of that length already, and so is Gemma 3's.
  for (const std::string rope : {"rope_scaling.", "rope_parameters."}) {
    const std::string type = keys.holds(rope + "rope_type") ? keys.text(rope + "rope_type") : keys.text(rope + "type");
    const auto factor = lookup(keys.values, rope + "factor").value_or(ConfigValue{}).numbers;
    if (has({"linear", "dynamic"}, type) && factor.size() == 1 && !contains(keys.text("model_type"), "gemma3"))
      return static_cast<int>(std::clamp(*context * factor.front(), *context, largest_model_figure));
  }
  return static_cast<int>(*context);
}

}  // namespace

void describe_transformers(ModelConfig config, const std::vector<StoredTensor>& tensors, LanguageModel& model) {
  ConfigKeys keys{std::move(config)};
  const std::string type = keys.text("model_type");
  for (const auto& [key, number] : transformers_defaults(type)) keys.values.emplace(key, ConfigValue{{number}});
  model.architecture = shortened_name(type);
  const double layers = keys.count({"num_hidden_layers", "n_layer", "n_layers", "num_layers"}).value_or(0);
  model.layers.resize(static_cast<std::size_t>(checked_figure("num_hidden_layers", layers, most_model_layers)));
  model.width = keys.count({"hidden_size", "n_embd", "n_embed", "d_model"}).value_or(0);
  model.heads = keys.count({"num_attention_heads", "n_head", "n_heads"}).value_or(0);
  model.vocabulary = keys.count({"vocab_size", "padded_vocab_size"}).value_or(0);
  model.trained_context = config_context(keys);
  const double dense = keys.count({"intermediate_size", "ffn_hidden_size", "ffn_dim"}).value_or(4 * model.width);
  model.feed_forward_values =
      feed_forward_values(model.width, dense, keys.count({"num_experts_per_tok", "top_k_experts"}).value_or(0),
                          keys.count({"moe_intermediate_size"}).value_or(dense));
  const auto key_widths = weigh_stored_tensors(keys, tensors, model);

  model.unsized_by = shortened_name(unsized_config_key(keys));
  for (const auto& [key, value] :
       {std::pair{"num_hidden_layers", layers}, {"hidden_size", model.width}, {"num_attention_heads", model.heads}}) {
    if (value == 0 && model.unsized_by.empty()) model.unsized_by = key;
  }
  if (!model.unsized_by.empty()) return;
  const double sharing =
      checked_figure("num_kv_shared_layers", keys.count({"num_kv_shared_layers"}).value_or(0), layers - 1);
  for (std::size_t i = 0; i < static_cast<std::size_t>(layers - sharing); ++i)
    describe_config_layer(keys, i, lookup(key_widths, i).value_or(0), model);
}

}  // namespace gpudoctor
