#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

std::vector<Rule> hardware_rules();

// For a memory error that the card kept to one program.
RawFinding& word_as_contained(RawFinding& draft);

Outcome no_gpu(const Facts& facts);
Outcome hardware_fault(const Facts& facts);
Outcome throttled_at_rest(const Facts& facts);
Outcome unlicensed_vgpu(const Facts& facts);
Outcome link_at_rest(const Facts& facts);
Outcome integrated_selected(const Facts& facts);
Outcome lacks_fp64(const Facts& facts);

}  // namespace gpudoctor
