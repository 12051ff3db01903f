#include "knowledge/language_models.hpp"

#include "base/table.hpp"

namespace gpudoctor {

const std::vector<TensorType>& tensor_types() {
  static const std::vector<TensorType> types = [] {
    std::vector<TensorType> all;
    for (const Row& row : read_table("src/knowledge/tensor-types.csv"))
      all.push_back({int_or_zero(row["id"]), row["name"], int_or_zero(row["values"]), int_or_zero(row["bytes"])});
    return all;
  }();
  return types;
}

GgufArchitecture gguf_architecture(std::string_view name) {
  for (const Row& row : read_table("src/knowledge/gguf-architectures.csv")) {
    if (row["architecture"] != name) continue;
    const Strings traits = words(row["traits"]);
    return {int_or_zero(row["period"]), int_or_zero(row["window"]), has(traits, "full_first"), has(traits, "state"),
            has(traits, "no_flash_attention")};
  }
  return {};
}

std::map<std::string, double> transformers_defaults(std::string_view model_type) {
  std::map<std::string, double> defaults;
  for (const Row& row : read_table("src/knowledge/transformers-defaults.csv")) {
    if (row["model_type"] != model_type) continue;
    for (const std::string& pair : words(row["defaults"])) {
      const Strings sides = split(pair, '=');
      defaults[sides.at(0)] = int_or_zero(sides.at(1));
    }
  }
  return defaults;
}

}  // namespace gpudoctor
