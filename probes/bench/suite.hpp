#pragma once

#include "probes/bench/backend.hpp"
#include "probes/bench/job.hpp"

namespace gpudoctor {

// Runs a job's tests on an open device, and tells the news of each.
void run_suite(const KernelJob& job, KernelBackend& device, std::function<GpuState()> sensors,
               std::function<void(const BenchEvent&)> tell);

}  // namespace gpudoctor
