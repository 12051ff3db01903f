#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The rules that judge what our own kernels measured.
std::vector<Rule> performance_rules();

Outcome kernels_wrong_results(const Facts& facts);
Outcome kernels_throttled(const Facts& facts);
Outcome kernels_gpu_shared(const Facts& facts);
Outcome kernels_slow(const Facts& facts);
Outcome kernels_narrow_link(const Facts& facts);
Outcome dense_too_small(const Facts& facts);

}  // namespace gpudoctor
