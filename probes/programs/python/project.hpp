// The environments that a user means without having activated them.
#pragma once

#include "probes/programs/python/interpreter.hpp"

namespace gpudoctor {

// Those of the project in or above the current folder: venv, uv, pixi, Poetry, or a portable application's.
// The likeliest comes first.
std::vector<Interpreter> project_interpreters(const Host& host);

// Under sudo: this machine with the variables that chose the caller's Python, which sudo resets. Absent if they cannot
// be read, and not collected without sudo.
Fact<Host> as_sudo_caller(const Host& host);

}  // namespace gpudoctor
