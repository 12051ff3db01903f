// How each runner is told a model's settings and placement.
#pragma once

#include "actions/action.hpp"
#include "fit/placement.hpp"

namespace gpudoctor {

// The text is empty where the command says it all.
Remedy launch(const LanguageModel& model, const RunSettings& settings, const Placement& placement,
              const std::vector<GpuMemory>& cards, const System& facts);

}  // namespace gpudoctor
