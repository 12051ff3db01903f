// Which part of a model goes on which card.
#pragma once

#include "fit/sizes.hpp"

namespace gpudoctor {

struct MemoryUse {
  double weights = 0;
  double cache = 0;
  double working = 0;
  double reserve = 0;
  int layers = 0;

  double total() const { return weights + cache + working + reserve; }
  void add(const MemoryUse& other);
};

struct Placement {
  std::vector<MemoryUse> cards;  // what fits on each; all zero for one that is not used
  MemoryUse needed;              // for the whole model
  bool whole = false;
  int gpu_layers = 0;
  // Of vLLM, which takes the whole model or none.
  int tensor_parallel = 1;
  int pipeline_parallel = 1;
  double shortfall = 0;  // on the fullest card
};

// A card whose free memory is unknown counts as full.
Placement place_model(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards);

// llama.cpp gives each card a run of layers, and what does not fit stays with the CPU.
Placement place_by_layer(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards);
// vLLM gives each of its cards an equal part.
Placement place_evenly(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards);

// 0 if not even a short one fits.
int longest_context(const LanguageModel& model, RunSettings settings, const std::vector<GpuMemory>& cards);

}  // namespace gpudoctor
