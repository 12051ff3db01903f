// The answer of `fit`.
#pragma once

#include "engine/catalog.hpp"
#include "fit/settings.hpp"

namespace gpudoctor {

// Sets the report's `fit`, `status`, `headline` and `notes`. `vram` has the free memory of each card of another
// machine; without any, the cards are those of the report's facts.
void answer_fit(Report& report, const LanguageModel& model, const FitRequest& request, const std::vector<double>& vram,
                Language language);

}  // namespace gpudoctor
