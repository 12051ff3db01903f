// The data files under src/, probes/ and rules/, which the build compiles in.
#pragma once

#include <span>
#include <string_view>

#include "base/text.hpp"

namespace gpudoctor {

struct Resource {
  std::string_view path;  // from the project's root
  std::string_view text;  // a NUL follows it
};

std::span<const Resource> resources();
std::string_view resource(std::string_view path);
// Without its blank lines and comments.
Strings lines_of_data(std::string_view path);
inline Strings words_of_data(std::string_view path) { return words(join(lines_of_data(path), " ")); }

}  // namespace gpudoctor
