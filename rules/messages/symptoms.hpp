// The causes that a log's messages propose.
#pragma once

#include "engine/ranker.hpp"

namespace gpudoctor {

void judge_messages(const System& facts, Judgement& judgement);

}  // namespace gpudoctor
