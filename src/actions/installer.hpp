// How this environment's own installer makes a change: pip, uv, conda or mamba.
#pragma once

#include "actions/action.hpp"
#include "resolve/system.hpp"

namespace gpudoctor {

// Whether installer_steps() will use `installation.conda`.
bool goes_through_conda(const System& facts, const Installation& installation);

// They keep the user's mirror, and under an externally managed Python they make a venv first.
Action installer_steps(const System& facts, const Installation& installation);

// Into an environment that need not be the chosen Python's.
Action install_from_conda(const System& facts, const std::string& prefix, const Strings& specifications);

// The chosen Python, as a command's first word.
std::string interpreter(const System& facts);

}  // namespace gpudoctor
