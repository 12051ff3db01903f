// Which of a folder's files hold the weights.
#include "base/pattern.hpp"
#include "probes/models/files.hpp"
#include "probes/models/transformers.hpp"

namespace gpudoctor {
namespace {

// Without an index, only the names tell that a shard is missing.
void add_other_shards(Strings& files) {
  static const Pattern numbered(R"(^(.*-)(\d{5})(-of-0(\d{4})\.safetensors)$)");
  const auto name = numbered.search(files.front());
  if (!name || int_or_zero(name->at(2)) == 0) return;
  for (int number = 1; number <= int_or_zero(name->at(4)); ++number)
    add_once(files, cat(name->at(1), zero_padded(number, 5), name->at(3)));
}

Strings weight_files(const Host& host, const std::string& folder, LanguageModel& model) {
  const std::string index = path_in(folder, "model.safetensors.index.json");
  const Strings all = erased_if(host.list(folder).value_or({}), [](const std::string& name) {
    return !name.ends_with(".safetensors") || name.starts_with('.');
  });
  // Mistral's folders hold the weights twice, and a download may have taken either copy.
  const Strings usual = erased_if(all, [](const std::string& name) { return name.starts_with("consolidated"); });
  if (host.exists(index) && (!usual.empty() || all.empty()))
    return reading(index, [&] { return parse_weight_index(read_model_text(host, index, model)); });
  if (all.empty()) throw InputError(cat(folder, " has no .safetensors file; the weights may be in another format"));
  Strings files = usual.empty() ? all : usual;
  add_other_shards(files);
  return files;
}

}  // namespace

LanguageModel read_transformers_model(const Host& host, const std::string& folder) {
  LanguageModel model{.name = folder, .runner = ModelRunner::vllm};
  const std::string path = path_in(folder, "config.json");
  ModelConfig config = reading(path, [&] { return parse_model_config(read_model_text(host, path, model)); });
  std::vector<StoredTensor> tensors;
  for (const std::string& name : weight_files(host, folder, model)) {
    const std::string shard = path_in(folder, name);
    append(tensors, reading(shard, [&] { return read_safetensors(*open_model_file(host, shard, model)); }));
  }
  if (tensors.empty()) throw InputError(cat("the safetensors files in ", folder, " hold no tensors"));
  reading(path, [&] { describe_transformers(std::move(config), tensors, model); });
  return model;
}

}  // namespace gpudoctor
