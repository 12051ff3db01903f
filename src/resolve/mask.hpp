// Which GPUs CUDA_VISIBLE_DEVICES and its siblings leave visible.
#pragma once

#include "resolve/system.hpp"

namespace gpudoctor {

struct Mask {
  std::vector<int> chosen;  // indices, in the variable's order; -1 for a UUID that cannot be looked up
  enum class End { complete, empty, invalid, out_of_range, duplicate } end = End::complete;
  std::string entry;  // the one at which the list ended
};

// Reads a list as the drivers do: the first entry that names no GPU ends it, and a repeat voids it.
// `uuids` has one element a GPU, empty where it is not known. Without it, any number may be a GPU.
Mask read_mask(std::string_view value, const std::optional<Strings>& uuids);

struct RocmSelection {
  std::vector<const KfdGpu*> visible;
  std::string variable;  // the last one that was applied; empty if none is set
  Mask mask;
};

// ROCR_VISIBLE_DEVICES chooses first, and HIP's own variable counts within what that leaves.
RocmSelection rocm_selection(const System& facts);

}  // namespace gpudoctor
