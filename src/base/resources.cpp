#include "base/resources.hpp"

#include <stdexcept>

#include "base/lists.hpp"

namespace gpudoctor {

std::string_view resource(std::string_view path) {
  for (const Resource& candidate : resources()) {
    if (candidate.path == path) return candidate.text;
  }
  throw std::logic_error(cat("no resource ", path));
}

Strings lines_of_data(std::string_view path) {
  return erased_if(lines(resource(path)),
                   [](const std::string& line) { return line.empty() || line.starts_with('#'); });
}

}  // namespace gpudoctor
