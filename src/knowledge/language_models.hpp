// What the programs that run language models know, and their files do not say.
#pragma once

#include "model/fact.hpp"

namespace gpudoctor {

struct TensorType {
  int id = 0;
  std::string name;  // q8_0
  int block_values = 1;
  int block_bytes = 0;
};

const std::vector<TensorType>& tensor_types();

// gguf-architectures.csv explains these. All are off for an architecture that it lacks.
struct GgufArchitecture {
  int period = 0;
  int window = 0;
  bool full_first = false;
  bool sized_state = false;
  bool no_flash_attention = false;
};

GgufArchitecture gguf_architecture(std::string_view name);

std::map<std::string, double> transformers_defaults(std::string_view model_type);

}  // namespace gpudoctor
