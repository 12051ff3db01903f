// Which cards a build is chosen for, and what else decides whether it fits.
#pragma once

#include "resolve/system.hpp"

namespace gpudoctor {

// Sets `candidate_cards`, `compute_cards` and `target`.
void resolve_target(System& facts);
// 8.6 for sm_86; empty for a name of another form.
Version capability_of(std::string_view card);

}  // namespace gpudoctor
