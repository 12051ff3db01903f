// The state of the cards and the memory around a job whose GPU work has reached a steady state.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

Outcome judge_sharing(const System& facts, const Workload& job);
Outcome judge_throttling(const System& facts, const Workload& job);
Outcome judge_unused_gpus(const System& facts, const Workload& job);
Outcome judge_memory_pressure(const System& facts, const Workload& job);

}  // namespace gpudoctor
