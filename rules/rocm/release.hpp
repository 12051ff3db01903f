#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The rule for driver.unsupported-gpu: whether the system's ROCm serves each AMD card.
Outcome release_lacks_card(const System& facts);

}  // namespace gpudoctor
