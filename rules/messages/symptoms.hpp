// The rules that judge a log's messages.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

std::vector<Rule> symptoms_rules();

// A message that would be a fault, had the GPU not worked earlier in the log. Null if there is none.
const LogEvent* overruled_symptom(const System& facts);

}  // namespace gpudoctor
