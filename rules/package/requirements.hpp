// What a distribution states that it needs of another.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The versions that it accepts of one, as specifiers of which any will do. Empty if it states none for this platform.
Strings requirements_on(const System& facts, const Distribution* distribution, std::string_view name);
bool meets(const Strings& specifiers, const std::string& version);
// Keeps what is `installed`, since the rest was installed for it, and has the installer choose the `user` for that.
Remedy release_that_accepts(const Distribution& user, const Distribution& installed);

// The rule for a requirement on a GPU program that is not met.
Outcome unmet_requirements(const System& facts);

}  // namespace gpudoctor
