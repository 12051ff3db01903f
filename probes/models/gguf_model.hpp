// A model in GGUF files, as llama.cpp loads it.
#pragma once

#include "model/language_model.hpp"
#include "probes/models/gguf.hpp"

namespace gpudoctor {

// Fills in the layers and sizes. Throws Malformed for keys that are missing or absurd.
void describe_gguf(const GgufHeader& header, LanguageModel& model);

// `path` may be any part of a split model.
LanguageModel read_gguf_model(const Host& host, const std::string& path);

// The size of the tensors in a further file of the model, such as a projector.
double read_gguf_weights(const Host& host, const std::string& path, LanguageModel& model);

}  // namespace gpudoctor
