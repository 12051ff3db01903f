// The causes that a log's messages propose.
#pragma once

#include "engine/ranker.hpp"

namespace gpudoctor {

void judge_messages(const Facts& facts, Judgement& judgement);

}  // namespace gpudoctor
