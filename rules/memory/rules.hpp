#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// For memory that the system itself may have filled.
RawFinding& word_as_shared_memory(RawFinding& draft, const System& facts);

}  // namespace gpudoctor
