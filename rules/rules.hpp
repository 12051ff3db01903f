#pragma once

#include "engine/verdict.hpp"

namespace gpudoctor {

// Every rule. Each command runs them all: one whose facts are missing does not apply, or is undecided.
const Rulebook& all_rules();
// Only those on a running job.
const Rulebook& job_rules();

}  // namespace gpudoctor
