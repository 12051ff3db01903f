// What to change. Each change is placed again before it is offered, so that it is enough on its own.
#pragma once

#include "fit/launch.hpp"

namespace gpudoctor {

struct FitCase {
  const LanguageModel& model;
  const RunSettings& settings;
  const std::vector<GpuMemory>& cards;
  const System& facts;
};

Remedy how_to_run(const FitCase& asked, const Placement& placement);
// The changes that cost the least come first.
std::vector<Remedy> ways_to_fit(const FitCase& asked, const Placement& placement, int max_context);

}  // namespace gpudoctor
