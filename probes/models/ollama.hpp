// The models that Ollama has installed. Its layout: ollama/ollama, manifest/paths.go and types/model/name.go.
#pragma once

#include "model/language_model.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// Empty if no folder of models has this name. Throws an InputError if one that may have it is closed to this user.
std::optional<LanguageModel> read_ollama_model(const Host& host, const std::string& name);

// As `ollama list` names them.
Strings ollama_model_names(const Host& host);

}  // namespace gpudoctor
