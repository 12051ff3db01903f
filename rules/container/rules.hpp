#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

std::vector<Rule> container_rules();

Outcome wsl_driver(const System& facts);

}  // namespace gpudoctor
