#pragma once

#include "model/language_model.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// `name` is a GGUF file, a folder with config.json and safetensors, or an installed Ollama model. Only headers are
// read. Throws an InputError for a model that is absent, incomplete or damaged.
LanguageModel read_model(const Host& host, const std::string& name);

}  // namespace gpudoctor
