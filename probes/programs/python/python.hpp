#pragma once

#include "probes/collect.hpp"

namespace gpudoctor {

// Fills facts.python and facts.frameworks from files alone: no package's code runs.
// Throws an InputError when survey.interpreter names no Python.
void probe_python(const Host& host, const ProbeOptions& probe_options, Facts& facts);

}  // namespace gpudoctor
