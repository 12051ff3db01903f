#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// For a memory error that the card kept to one program.
RawFinding& word_as_contained(RawFinding& draft);

// For a power limit under the default.
RawFinding& word_as_capped(RawFinding& draft, const System& facts, const Device* card, const GpuState& state);

Outcome no_gpu(const System& facts);
Outcome hardware_fault(const System& facts);
Outcome throttled_at_rest(const System& facts);
Outcome unlicensed_vgpu(const System& facts);
Outcome link_at_rest(const System& facts);
Outcome integrated_selected(const System& facts);
Outcome lacks_fp64(const System& facts);

}  // namespace gpudoctor
