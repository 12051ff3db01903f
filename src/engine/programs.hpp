// What holds for the findings of every rule on a program.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// Resolves the facts, and gives each program the build in which the rules find least: one that works is enough.
System resolve_with_best_builds(Facts facts, std::span<const Rule> rules);
// Lowers a finding to what its program matters, and puts its variables where that program gets them.
void fit_to_program(const System& facts, RawFinding& draft);

}  // namespace gpudoctor
