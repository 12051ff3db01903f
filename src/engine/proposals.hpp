// The causes that the events of a log propose.
#pragma once

#include "engine/ranker.hpp"

namespace gpudoctor {

// Once the rules have run. The heaviest comes first. A message that may still count is added to `unexplained`.
std::vector<RawFinding> proposals_of(const System& facts, Judgement& judgement);
// The findings in gpudoctor's own output, pasted without its data. They have been judged already.
std::vector<RawFinding> quoted_findings(const Log& log);

}  // namespace gpudoctor
