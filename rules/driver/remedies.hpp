// Fixes that install or reload a driver, fitted to the distribution and the cards.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// Installs a driver that supports every NVIDIA card here, of at least this branch. Under WSL and in a container it
// says to do so on the host, and has no command.
Remedy install_nvidia_driver(const System& facts, std::optional<int> minimum_branch = {});

}  // namespace gpudoctor
