// HSA_OVERRIDE_GFX_VERSION, which makes ROCm take a card for another.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The architecture that ROCm picks code for.
std::string architecture_seen(const System& facts, const Device& card);
// Sets the override, if the card has a sibling whose code is among `targets`. With none known, the sibling is trusted.
std::optional<Remedy> run_as_sibling(const System& facts, const std::string& gfx, const Strings& targets);
Remedy unset_gfx_override();

// The rule for rocm.bad-override.
Outcome bad_override(const System& facts);

}  // namespace gpudoctor
