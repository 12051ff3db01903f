// Whether `plan` should leave what is installed alone.
#pragma once

#include "actions/resolver.hpp"

namespace gpudoctor {

// The installed build of a framework, if it is one for a card of this machine.
std::optional<Program> installed_gpu_build(const System& facts, const std::string& framework);
// It is what the wish asks for, `check` has nothing against it, and the tables have no newer one that runs here.
bool is_worth_keeping(const System& facts, const Program& installed, const Wish& wish);

}  // namespace gpudoctor
