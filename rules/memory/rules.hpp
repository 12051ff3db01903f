#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

std::vector<Rule> memory_rules();

// For memory that the system itself may have filled.
RawFinding& word_as_shared_memory(RawFinding& draft, const System& facts);

}  // namespace gpudoctor
