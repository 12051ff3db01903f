// What a build's tag says that it was built for.
#pragma once

#include "model/python.hpp"

namespace gpudoctor {

struct BuildTag {
  std::optional<Backend> backend;
  std::optional<std::string> runtime;  // 12.8, or 12 where the build takes any minor release
};

// Reads a version, conda's build string or a distribution's name: 2.8.0+cu128, py3.9_cuda11.3_0, cupy-cuda12x.
BuildTag parse_build_tag(std::string_view tag);

// cu128 for 2.8.0+cu128; empty for a version without one.
std::string local_tag(std::string_view version);

}  // namespace gpudoctor
