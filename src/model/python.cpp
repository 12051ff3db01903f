#include "model/python.hpp"

namespace gpudoctor {

std::string normalised_name(std::string_view name) {
  std::string normal;
  for (const char letter : lower(trim(name))) {
    const bool separator = letter == '-' || letter == '_' || letter == '.';
    if (!separator) {
      normal += letter;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

const Distribution* find_distribution(const Python& python, std::string_view name) {
  return python.distributions ? find_by(*python.distributions, &Distribution::name, name) : nullptr;
}

const Framework* find_framework(const std::vector<Framework>& frameworks, std::string_view name) {
  return find_by(frameworks, &Framework::name, name);
}

}  // namespace gpudoctor
