// The JSON that comes with models, as plain values. Each parser throws Malformed.
#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// A value of config.json. A boolean is the number 0 or 1; an object has neither numbers nor texts.
struct ConfigValue {
  std::vector<double> numbers;
  Strings texts;
  bool is_list = false;
};
using ModelConfig = std::map<std::string, ConfigValue>;

// The keys that are not null. Those of a nested language model, such as text_config, replace the outer ones.
// An object's own keys follow its name and a dot.
ModelConfig parse_model_config(std::string_view text);

struct StoredTensor {
  std::string name;
  std::string type;  // BF16
  std::vector<double> shape;
  double bytes = 0;
};

// https://github.com/huggingface/safetensors#format
std::vector<StoredTensor> read_safetensors(const File& file);
// The files that an index such as model.safetensors.index.json names, each once.
Strings parse_weight_index(std::string_view text);

struct ManifestLayer {
  std::string kind;  // model, projector, params
  std::string blob;  // its file's name
};

std::vector<ManifestLayer> parse_ollama_manifest(std::string_view text);

}  // namespace gpudoctor
