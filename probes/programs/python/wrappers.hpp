// Scripts that stand between a command and the interpreter that it runs.
#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// The program that a pyenv shim would start, if any; another path comes back as it is.
std::optional<std::string> past_pyenv(const Host& host, const std::string& program);

// Starts any other wrapper, such as a shim of asdf, to ask for its interpreter. No package is loaded.
std::optional<std::string> ask_wrapper(const Host& host, const std::string& program);

std::optional<std::string> interpreter_in_shebang(const Host& host, const std::string& script);

}  // namespace gpudoctor
