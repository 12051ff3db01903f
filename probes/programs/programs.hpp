#pragma once

#include "probes/collect.hpp"

namespace gpudoctor {

// The known GPU programs on PATH; in an image, in the usual folders. None is run.
std::vector<NativeProgram> probe_programs(const Host& host);
// Fills facts.python and facts.frameworks from files alone: no package's code runs.
// Throws an InputError when probe_options.interpreter names no Python.
void probe_python(const Host& host, const ProbeOptions& probe_options, Facts& facts);
// Imports each framework in a child of its own, side by side, and runs one operation on the GPU.
void try_frameworks(const Host& host, const Python& python, double deadline, std::vector<Framework>& frameworks);

}  // namespace gpudoctor
