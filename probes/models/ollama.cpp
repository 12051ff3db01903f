#include "probes/models/ollama.hpp"

#include "base/pattern.hpp"
#include "probes/models/files.hpp"
#include "probes/models/gguf_model.hpp"
#include "probes/models/json_files.hpp"
#include "probes/programs/native/systemd.hpp"

namespace gpudoctor {
namespace {

struct ModelStore {
  std::string folder;
  OllamaSetup setup;
};

// Where a service is set up, `ollama run` talks to it, so its folder comes before the user's own.
std::vector<ModelStore> ollama_stores(const Host& host) {
  const auto unit = read_unit(host, "ollama.service");
  const auto service = unit ? std::optional(unit->environment.value_or({})) : std::nullopt;
  const OllamaSetup of_shell{.variables = host.environment()};
  const OllamaSetup of_service =
      service ? OllamaSetup{true, *service, unit->environment ? "" : unit->environment.source} : of_shell;
  const std::string service_folder =
      lookup(service.value_or(Environment()), "OLLAMA_MODELS").value_or("/usr/share/ollama/.ollama/models");
  std::vector<ModelStore> stores;
  if (const auto chosen = host.nonempty_variable("OLLAMA_MODELS"); chosen && *chosen != service_folder)
    stores.push_back({portable_path(*chosen), of_shell});
  stores.push_back({service_folder, of_service});
  for (const char* variable : {"HOME", "USERPROFILE"}) {
    if (const auto home = host.nonempty_variable(variable))
      stores.push_back({path_in(portable_path(*home), ".ollama/models"), of_shell});
  }
  return stores;
}

// Host, namespace, model and tag.
std::optional<Strings> parse_ollama_name(const std::string& name) {
  static const Pattern syntax(R"(^(?:(?:(?:\w+://)?(\w[\w.:-]*)/)?(\w[\w-]*)/)?(\w[\w.-]*)(?::(\w[\w.-]*))?$)");
  const auto match = syntax.search(name);
  if (!match) return std::nullopt;
  Strings parts{"registry.ollama.ai", "library", "", "latest"};
  for (std::size_t i = 0; i < parts.size(); ++i)
    if (!match->at(i + 1).empty()) parts[i] = match->at(i + 1);
  return parts;
}

// Ollama takes a name in either case.
Fact<std::string> find_manifest(const Host& host, const ModelStore& store, const Strings& parts) {
  std::string path = path_in(store.folder, "manifests");
  for (const std::string& part : parts) {
    const auto names = host.list(path);
    if (!names) return names.origin();
    const std::string* name = find_where(*names, [&](const std::string& one) { return lower(one) == lower(part); });
    if (!name) return absent(Absence::not_present, path);
    path = path_in(path, has(*names, part) ? part : *name);
  }
  return {path, path};
}

std::optional<int> read_model_context(const Host& host, const std::string& path, LanguageModel& model) {
  return reading(path, [&]() -> std::optional<int> {
    const auto context = lookup(parse_model_config(read_model_text(host, path, model)), "num_ctx");
    if (!context || context->numbers.size() != 1 || context->numbers.front() <= 0) return std::nullopt;
    return static_cast<int>(checked_figure("num_ctx", context->numbers.front()));
  });
}

LanguageModel read_installed_model(const Host& host, const ModelStore& store, const std::string& manifest,
                                   const std::string& name) {
  LanguageModel listed;
  const auto layers = reading(manifest, [&] { return parse_ollama_manifest(read_model_text(host, manifest, listed)); });
  const auto blob = [&](const ManifestLayer& layer) { return path_in(store.folder, "blobs/" + layer.blob); };
  const ManifestLayer* weights = find_by(layers, &ManifestLayer::kind, "model");
  if (!weights) {
    throw InputError(find_by(layers, &ManifestLayer::kind, "tensor")
                         ? cat(name, " is stored for Ollama's MLX engine and not as GGUF, which fit cannot size")
                         : cat(name, " has no weights on this machine; it may be a cloud model"));
  }
  LanguageModel model = read_gguf_model(host, blob(*weights));
  model.name = name;
  model.runner = ModelRunner::ollama;
  model.files.push_back(manifest);
  model.ollama = store.setup;
  for (const ManifestLayer& layer : layers) {
    if (layer.kind == "params") model.ollama.model_context = read_model_context(host, blob(layer), model);
    if (!has({"projector", "adapter", "draft"}, layer.kind)) continue;
    const double bytes = read_gguf_weights(host, blob(layer), model);
    model.stored_bytes += bytes;
    (layer.kind == "projector" ? model.projector_bytes : model.output_bytes) += bytes;
    // A second model, with a cache of its own.
    if (layer.kind == "draft") model.unsized_by = layer.kind;
  }
  if (has({"0", "f", "false"}, lower(lookup(model.ollama.variables, "OLLAMA_FLASH_ATTENTION").value_or(""))))
    model.flash_attention = false;
  return model;
}

}  // namespace

std::optional<LanguageModel> read_ollama_model(const Host& host, const std::string& name) {
  const auto parts = parse_ollama_name(name);
  if (!parts) return std::nullopt;
  std::optional<std::string> closed;
  for (const ModelStore& store : ollama_stores(host)) {
    const auto manifest = find_manifest(host, store, *parts);
    if (manifest) return read_installed_model(host, store, *manifest, name);
    if (manifest.absence == Absence::no_permission) closed = store.folder;
  }
  if (!closed) return std::nullopt;
  throw InputError(cat("there is no file '", name, "', and you may not read Ollama's models in ", *closed,
                       "; join the group that owns that folder, or use sudo"));
}

Strings ollama_model_names(const Host& host) {
  static const Pattern ending(
      R"(/(?:registry\.ollama\.ai/(?:library/([^/]+)|([^/]+/[^/]+))|([^/]+/[^/]+/[^/]+))/([^/]+)$)");
  Strings names;
  for (const ModelStore& store : ollama_stores(host)) {
    for (const std::string& path : host.glob("manifests/*/*/*/*", store.folder))
      if (const auto parts = ending.search(path))
        add_once(names, cat(parts->at(1), parts->at(2), parts->at(3), ':', parts->at(4)));
  }
  return names;
}

}  // namespace gpudoctor
