// How much memory each card has left for a model.
#pragma once

#include "resolve/system.hpp"

namespace gpudoctor {

struct GpuMemory {
  std::string name;
  std::string model = {};
  std::optional<double> free = {};
  std::optional<double> total = {};
  bool unified = false;  // so that what stays with the CPU takes from it too
  Strings holders = {};  // the programs that compute on it
};

// The cards that a program would use, in the order in which it numbers them.
std::vector<GpuMemory> gpu_memory_of(const System& facts);

// The same cards with nothing else on them. One of unknown size is larger than any model.
std::vector<GpuMemory> emptied(std::vector<GpuMemory> cards);

// Empty if any card's is unknown.
std::optional<double> free_memory_of(const std::vector<GpuMemory>& cards);

}  // namespace gpudoctor
