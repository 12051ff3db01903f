// Tells from what a user typed which kind of model is meant.
#include "probes/models/models.hpp"

#include "base/error.hpp"
#include "probes/models/gguf_model.hpp"
#include "probes/models/ollama.hpp"
#include "probes/models/transformers.hpp"

namespace gpudoctor {
namespace {

std::string first_few(Strings names) {
  constexpr std::size_t most = 12;
  if (names.size() > most) {
    names.resize(most);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

// Hugging Face's cache keeps each revision of a model in a folder of its own.
std::string current_snapshot(const Host& host, const std::string& folder) {
  const auto revision = host.read_line(path_in(folder, "refs/main"));
  const std::string snapshot = path_in(folder, "snapshots/" + revision.value_or(""));
  return revision && host.is_directory(snapshot) ? snapshot : folder;
}

std::string why_no_model_in(const Host& host, const std::string& folder) {
  const auto names = host.list(folder);
  if (!names) return cat("cannot read ", folder, ": ", names.detail);
  const Strings choices = host.glob("*.gguf", folder);
  return choices.empty() ? folder + " has no config.json"
                         : "name one of the folder's GGUF files: " + first_few(choices);
}

bool is_transformers_folder(const Host& host, const std::string& folder) {
  const bool only_gguf = !host.glob("*.gguf", folder).empty() && host.glob("*.safetensors", folder).empty();
  return host.exists(path_in(folder, "config.json")) && !only_gguf;
}

}  // namespace

LanguageModel read_model(const Host& host, const std::string& name) {
  const std::string path = portable_path(name);
  const auto found = host.info(path);
  const bool is_folder = found && found->kind == FileKind::directory;
  const bool in_folder = found && !is_folder && (path.ends_with(".safetensors") || base_name(path) == "config.json");
  if (found && !is_folder && !in_folder) return read_gguf_model(host, path);

  const std::string folder = is_folder ? current_snapshot(host, path) : dir_name(path);
  if (found && is_transformers_folder(host, folder)) return read_transformers_model(host, folder);
  // A folder that merely has the name of an Ollama model does not hide it.
  if (!in_folder && !path.ends_with(".gguf"))
    if (auto installed = read_ollama_model(host, name)) return std::move(*installed);

  if (found) throw InputError(why_no_model_in(host, folder));
  if (found.absence == Absence::no_permission) throw InputError(cat("cannot read ", path, ": ", found.detail));
  const Strings installed = ollama_model_names(host);
  throw InputError(cat("there is no file, folder or installed Ollama model named '", name, "'",
                       installed.empty() ? "" : "; Ollama has " + first_few(installed)));
}

}  // namespace gpudoctor
