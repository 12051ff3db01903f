// How a model is to run: what the user asks for, and else what its runner would choose.
#pragma once

#include "fit/gpu_memory.hpp"
#include "model/language_model.hpp"

namespace gpudoctor {

struct FitRequest {
  std::optional<int> context;
  std::optional<int> parallel;
  std::optional<std::string> kv_type;
};

struct RunSettings {
  int context = 0;  // of each sequence
  int parallel = 1;
  std::string kv_type;
  int batch = 0;              // tokens that are computed at once
  int cpu_expert_layers = 0;  // the first so many keep their experts in the system's memory
};

// Throws an InputError for a cache type that the runner does not offer, or that this model cannot have.
RunSettings choose_settings(const LanguageModel& model, const FitRequest& request, const std::vector<GpuMemory>& cards);

// The types that are smaller than this one and worth advising, the most exact first.
Strings smaller_kv_types(const LanguageModel& model, const std::string& kv_type);
double kv_value_bytes(const std::string& kv_type);

}  // namespace gpudoctor
