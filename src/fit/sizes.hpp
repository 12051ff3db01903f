// How many bytes each part of a running model takes. docs/fit.md says how close these are.
#pragma once

#include "fit/settings.hpp"

namespace gpudoctor {

// One figure for each layer, with the state of a recurrent one.
std::vector<double> cache_bytes_by_layer(const LanguageModel& model, const RunSettings& settings);

// The weights that go to a GPU beside the layers.
double output_weight_bytes(const LanguageModel& model);
double gpu_weight_bytes(const LanguageModel& model);

// For the values in between the steps, on one card. The card with the output layer also holds the logits.
double working_bytes(const LanguageModel& model, const RunSettings& settings, bool with_output);

// What the driver takes of a card that is in use, and what the runner leaves free on it.
double reserve_bytes(const LanguageModel& model, const GpuMemory& card);

// Kept within what an integer holds.
std::int64_t whole_bytes(double bytes);
inline std::string size_text(double bytes) { return format_bytes(whole_bytes(bytes)); }

// A context, its kernels and the math library's workspace. Ollama's own figure is 457 MiB (ml/device.go).
inline constexpr double driver_bytes = 512 << 20;
// The share of a card that vLLM takes by default, in earlier and in later releases (vllm/config/cache.py).
inline constexpr double vllm_memory_share = 0.9;
inline constexpr double vllm_later_memory_share = 0.92;

}  // namespace gpudoctor
