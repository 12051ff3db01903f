#pragma once

#include "model/python.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// Imports each framework in a child of its own, side by side, and runs one operation on the GPU.
void try_frameworks(const Host& host, const Python& python, double deadline, std::vector<Framework>& frameworks);

}  // namespace gpudoctor
