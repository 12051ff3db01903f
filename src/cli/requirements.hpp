// `check --require`.
#pragma once

#include "cli/check_options.hpp"
#include "rules/require/require.hpp"

namespace gpudoctor {

// Throws an InputError, with a suggestion, for a mistyped one.
Demand parse_demand(const std::string& expression);

// Runs only the probes that the requirements need.
Report examine_for(const Strings& expressions, CheckOptions check_options, Language language);

}  // namespace gpudoctor
