#pragma once

#include "probes/bench/tests/dense_model.hpp"
#include "probes/bench/tests/test.hpp"

namespace gpudoctor {

// A round is one training step: the batch goes up, passes forward and back, the weights are updated, and the errors
// come down.
std::unique_ptr<BenchTest> dense_test(KernelBackend& device, const DenseModel& model, std::uint32_t batch);

}  // namespace gpudoctor
