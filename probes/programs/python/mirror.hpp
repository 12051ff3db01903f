#pragma once

#include "probes/programs/python/interpreter.hpp"

namespace gpudoctor {

// The index that pip or uv is configured to use in place of PyPI, without credentials.
Fact<std::string> configured_index(const Host& host, const Interpreter& interpreter);

}  // namespace gpudoctor
