#include "probes/models/json_files.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/pattern.hpp"
#include "probes/models/files.hpp"

namespace gpudoctor {
namespace {

using Json = nlohmann::json;

Json parse_object(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Malformed("it is in UTF-16; save it as UTF-8");
  try {
    Json parsed = Json::parse(text);
    if (!parsed.is_object()) throw Malformed("it is not a JSON object");
    return parsed;
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte > 0 ? error.byte - 1 : 0);
    throw Malformed(cat("it is not valid JSON in UTF-8, at line ", std::ranges::count(before, '\n') + 1));
  } catch (const Json::out_of_range&) {
    throw Malformed("it holds an impossibly large number");
  }
}

// Null where there is none.
const Json& member(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

void add_scalar(const Json& scalar, ConfigValue& value) {
  if (scalar.is_number()) value.numbers.push_back(scalar.get<double>());
  if (scalar.is_boolean()) value.numbers.push_back(scalar.get<bool>() ? 1 : 0);
  if (scalar.is_string()) value.texts.push_back(scalar.get<std::string>());
}

ConfigValue config_value(const Json& json) {
  ConfigValue value{.is_list = json.is_array()};
  add_scalar(json, value);
  if (value.is_list)
    for (const Json& item : json) add_scalar(item, value);
  return value;
}

void add_keys(const Json& object, ModelConfig& config) {
  constexpr std::size_t longest_key = 256;
  for (const auto& [key, json] : object.items()) {
    if (json.is_null() || key.size() > longest_key) continue;
    config[key] = config_value(json);
    if (!json.is_object()) continue;
    for (const auto& inner : json.items())
      if (!inner.value().is_null()) config[cat(key, '.', inner.key())] = config_value(inner.value());
  }
}

}  // namespace

ModelConfig parse_model_config(std::string_view text) {
  // Python writes these, and JSON has no such numbers.
  static const Pattern not_finite(R"(([:,\[]\s*)(?:-?Infinity|NaN)\b)");
  const Json whole = parse_object(not_finite.replace(text, R"(\1null)"));
  ModelConfig config;
  add_keys(whole, config);
  const Json* inner = &whole;
  for (const char* name : {"thinker_config", "text_config", "llm_config", "language_config"}) {
    if (!member(*inner, name).is_object()) continue;
    inner = &member(*inner, name);
    add_keys(*inner, config);
  }
  return config;
}

std::vector<StoredTensor> read_safetensors(const File& file) {
  refuse_failed_download(file);
  const std::string start = file.read(0, 9);
  if (start.size() < 9 || start.back() != '{') throw Malformed("it is not a safetensors file");
  const std::uint64_t length = number_at(start, 0, 8);
  const double data_start = 8 + static_cast<double>(length);
  require_size(file, data_start);

  const Json header = parse_object(read_json_text(file, 8, length));
  std::vector<StoredTensor> tensors;
  double end = 0;
  double sum = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const std::vector<double> range = config_value(member(entry, "data_offsets")).numbers;
    if (range.size() != 2 || range[0] < 0 || range[1] < range[0])
      throw Malformed(cat("its header is damaged: ", shortened_name(name), " has no place in the file"));
    tensors.push_back(
        {name, text_of(member(entry, "dtype")), config_value(member(entry, "shape")).numbers, range[1] - range[0]});
    end = std::max(end, range[1]);
    sum += tensors.back().bytes;
  }
  require_size(file, data_start + end);
  if (sum > end) throw Malformed("its header is damaged: its tensors overlap");
  return tensors;
}

Strings parse_weight_index(std::string_view text) {
  const Json index = parse_object(text);
  const Json& places = member(index, "weight_map");
  if (!places.is_object() || places.empty()) throw Malformed("it has no weight_map");
  std::set<std::string> files;
  for (const Json& place : places) {
    const std::string file = text_of(place);
    if (file.empty() || is_absolute(file) || contains_any(file, {"../", "\\", {"\0", 1}}))
      throw Malformed(cat("it names '", shortened_name(file), "', which is no file of its folder"));
    files.insert(file);
  }
  return {files.begin(), files.end()};
}

std::vector<ManifestLayer> parse_ollama_manifest(std::string_view text) {
  static const Pattern digest("^sha256[:-]([0-9a-fA-F]{64})$");
  const Json manifest = parse_object(text);
  std::vector<ManifestLayer> layers;
  for (const Json& layer : member(manifest, "layers")) {
    const auto hash = digest.capture(text_of(member(layer, "digest")));
    if (!hash) throw Malformed("a layer has no valid digest");
    layers.push_back(
        {replace_all(text_of(member(layer, "mediaType")), "application/vnd.ollama.image.", ""), "sha256-" + *hash});
  }
  return layers;
}

}  // namespace gpudoctor
