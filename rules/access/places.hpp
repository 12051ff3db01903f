#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// Places on a search path that the doctor would not, or could not, look into.
std::vector<Rule> places_rules();

}  // namespace gpudoctor
