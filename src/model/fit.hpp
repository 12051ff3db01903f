// The answer of `fit`. A figure that cannot be told is null.
#pragma once

#include "model/fix.hpp"
#include "model/language_model.hpp"

namespace gpudoctor {

struct FitCard {
  std::string name;  // /device:GPU:0
  TextOrNull model;
  std::optional<std::int64_t> available_bytes;
  std::optional<std::int64_t> planned_bytes;  // what the layers that fit take of it
  std::optional<int> layers;
  bool unified = false;  // its memory is the system's
  GPUDOCTOR_FIELDS(name, model, available_bytes, planned_bytes, layers, unified)
};

struct ModelFit {
  std::string model;
  ModelRunner program = ModelRunner::llama_cpp;
  TextOrNull architecture;
  int context = 0;  // of each sequence
  int parallel = 1;
  std::string kv_type;
  std::int64_t weights_bytes = 0;      // in the files
  std::int64_t gpu_weights_bytes = 0;  // as the program loads them
  std::optional<std::int64_t> kv_cache_bytes;
  std::optional<std::int64_t> working_bytes;
  std::optional<std::int64_t> reserve_bytes;
  std::optional<std::int64_t> total_bytes;  // of the last four
  std::optional<std::int64_t> available_bytes;
  std::optional<bool> fits;
  std::optional<int> layers;
  std::optional<int> gpu_layers;
  std::optional<int> max_context;
  std::vector<FitCard> cards;
  std::vector<Fix> fixes;  // each is enough on its own; for a model that fits, how to run it
  GPUDOCTOR_FIELDS(model, program, architecture, context, parallel, kv_type, weights_bytes, gpu_weights_bytes,
                   kv_cache_bytes, working_bytes, reserve_bytes, total_bytes, available_bytes, fits, layers, gpu_layers,
                   max_context, cards, fixes)
};

}  // namespace gpudoctor
