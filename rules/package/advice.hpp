// What to do about a program that is no framework, in its own terms.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// How to get a build of it that fits this machine's cards and driver.
Remedy fitting_build(const System& facts, const Program& program);
// What makes a known program put its work on the GPU.
Remedy use_the_gpu(const Application& known);
// What makes a model fit whole. Nothing for a program that never splits one between GPU and CPU.
std::optional<Remedy> fit_the_model(const Application& known);

}  // namespace gpudoctor
