// What the rules on programs are written with.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// Adds up the judgement of each program, on the machine as that program sees it.
Outcome for_each_program(const System& facts, Outcome (*judge)(const System&, const Program&));

// The same as a rule.
template <Outcome (*Judge)(const System&, const Program&)>
Outcome each_program(const System& facts) {
  return for_each_program(facts, Judge);
}

// A finding about a framework. One about a listed extension counts for the framework that it extends.
RawFinding finding_about(const System& facts, const Program& framework, std::string cause_id);
RawFinding finding_about(const System& facts, const InstalledProgram& program, std::string cause_id);
// A message with {package} and {version} filled in.
Message say_of(const Framework& framework, std::string key);
// "CUDA 12.8", "ROCm 6.4", "CPU".
std::string backend_label(const Framework& framework);

// It is judged by NVENC alone, and may have other ways to another vendor's card.
bool uses_only_encoder(const Framework& program);

// Whether a framework cannot be said to use a GPU while this cause is undecided.
bool decides_gpu_use(std::string_view cause_id);

}  // namespace gpudoctor
