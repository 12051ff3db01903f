// What a language model's headers say about the memory that it takes. Sizes are real numbers, so that no product of
// a header's values can overflow.
#pragma once

#include "model/fact.hpp"

namespace gpudoctor {

// The program that runs a model, which follows from the form in which it is stored.
enum class ModelRunner { llama_cpp, ollama, vllm };
constexpr std::string_view enum_names(ModelRunner) { return "llama.cpp, ollama, vllm"; }

// Far above any published model.
inline constexpr int most_model_layers = 1024;
inline constexpr double largest_model_figure = 1 << 30;

struct ModelLayer {
  double weight_bytes = 0;
  double expert_bytes = 0;  // the part of the weights in routed experts
  double kv_heads = 0;      // 0 for a layer with no cache of its own
  double key_length = 0;    // of one head
  double value_length = 0;  // 0 under latent attention, whose values are part of the keys
  double window = 0;        // in tokens; 0 where it sees the whole context
  double state_bytes = 0;   // that a recurrent layer keeps for each sequence
};

struct OllamaSetup {
  bool is_service = false;                       // systemd starts it, so that this shell's variables do not reach it
  std::map<std::string, std::string> variables;  // of the service, or else of this shell
  std::string unread = {};                       // a file of the service's settings that this user may not read
  std::optional<int> model_context;              // the model's own num_ctx, which beats the variable
};

struct LanguageModel {
  std::string name;  // as the runner takes it: a path, or Ollama's name
  ModelRunner runner = ModelRunner::llama_cpp;
  Strings files;  // that were read
  std::string architecture;
  std::vector<ModelLayer> layers;

  double stored_bytes = 0;     // every tensor in the files
  double input_bytes = 0;      // embeddings that are only looked up
  double output_bytes = 0;     // whatever else lies outside the layers
  double tied_bytes = 0;       // the part of the input that is the output too
  double projector_bytes = 0;  // encoders of images and sound
  double largest_layer_tensor = 0;

  double width = 0;
  double heads = 0;
  double feed_forward_values = 0;  // that the widest feed-forward step holds for one token
  double vocabulary = 0;           // 0 for a model without logits
  std::optional<int> trained_context;
  bool generates = true;  // else it is an encoder, which keeps no cache
  bool flash_attention = true;

  std::string unsized_by;        // the key or tensor that shows memory of a kind that cannot be sized
  bool unplaced_window = false;  // it has a sliding window, and nothing says in which layers
  OllamaSetup ollama;
};

// Gate, up and their product; each chosen expert also has its own input and output.
inline double feed_forward_values(double width, double dense, double experts_used, double expert) {
  return std::max(3 * dense, experts_used * (3 * expert + 2 * width));
}

}  // namespace gpudoctor
