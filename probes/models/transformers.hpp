// A folder with config.json and safetensors, as vLLM loads it.
#pragma once

#include "model/language_model.hpp"
#include "probes/models/json_files.hpp"

namespace gpudoctor {

// Fills in the layers and sizes. Throws Malformed for absurd values.
void describe_transformers(ModelConfig config, const std::vector<StoredTensor>& tensors, LanguageModel& model);

LanguageModel read_transformers_model(const Host& host, const std::string& folder);

}  // namespace gpudoctor
