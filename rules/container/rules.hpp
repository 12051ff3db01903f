#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

Outcome wsl_driver(const System& facts);

}  // namespace gpudoctor
