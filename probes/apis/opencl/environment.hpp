#pragma once

#include "model/facts.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// Nothing where PyOpenCL is absent, or uses the system's loader. Runs none of the environment's code.
std::optional<EnvironmentOpencl> probe_environment_opencl(const Host& host, const Facts& facts);

}  // namespace gpudoctor
