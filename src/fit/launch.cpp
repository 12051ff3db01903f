#include "fit/launch.hpp"

#include <cmath>

namespace gpudoctor {
namespace {

std::vector<std::size_t> cards_in_use(const Placement& placement) {
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < placement.cards.size(); ++i)
    if (placement.cards[i].layers > 0) used.push_back(i);
  return used;
}

// So that no program takes it for an option.
std::string path_argument(const std::string& path) { return path.starts_with('-') ? "./" + path : path; }

// The output layer counts as one more in -ngl and -ts, and -c is shared among the sequences.
Action launch_llama_cpp(const LanguageModel& model, const RunSettings& settings, const Placement& placement) {
  Strings line{"llama-server", "-m", path_argument(model.name)};
  append(line, {"-c", cat(std::int64_t{settings.context} * settings.parallel), "-np", cat(settings.parallel)});
  append(line, {"-ngl", cat(placement.gpu_layers + 1)});
  if (settings.kv_type != "f16") append(line, {"--cache-type-k", settings.kv_type, "--cache-type-v", settings.kv_type});
  if (settings.cpu_expert_layers > 0) append(line, {"--n-cpu-moe", cat(settings.cpu_expert_layers)});
  const std::vector<std::size_t> used = cards_in_use(placement);
  if (used.size() == 1 && placement.cards.size() > 1) append(line, {"-sm", "none", "-mg", cat(used.front())});
  if (used.size() > 1) {
    Strings shares;
    for (std::size_t i = 0; i < placement.cards.size(); ++i)
      shares.push_back(cat(placement.cards[i].layers + (i == used.back() ? 1 : 0)));
    append(line, {"-ts", join(shares, ",")});
  }
  return run(line);
}

// vLLM takes the first cards that it sees. A mask that is set already names them in the order of `cards`.
std::optional<Variable> choose_cards(const std::vector<std::size_t>& used, const System& facts) {
  if (used.empty() || used.back() + 1 == used.size()) return std::nullopt;
  const std::string name = facts.target.vendor == Vendor::amd ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  const Strings visible = split(variable(facts, name).value_or(""), ',');
  Strings chosen;
  for (const std::size_t i : used) chosen.push_back(used.back() < visible.size() ? visible[i] : cat(i));
  return Variable{name, join(chosen, ",")};
}

Action launch_vllm(const LanguageModel& model, const RunSettings& settings, const Placement& placement,
                   const std::vector<GpuMemory>& cards, const System& facts) {
  Strings line{"vllm", "serve", path_argument(model.name), "--max-model-len", cat(settings.context)};
  if (settings.kv_type == "fp8") append(line, {"--kv-cache-dtype", "fp8"});
  if (placement.tensor_parallel > 1) append(line, {"--tensor-parallel-size", cat(placement.tensor_parallel)});
  if (placement.pipeline_parallel > 1) append(line, {"--pipeline-parallel-size", cat(placement.pipeline_parallel)});
  if (!placement.whole) append(line, {"--cpu-offload-gb", fixed(std::ceil(placement.shortfall / 0x1p30), 0)});
  // It refuses to start if less than its share is free, by which time it has its own context there.
  const std::vector<std::size_t> used = cards_in_use(placement);
  double share = 1;
  for (const std::size_t i : used)
    share = std::min(share, (cards[i].free.value_or(0) - driver_bytes) / cards[i].total.value_or(1));
  if (share < vllm_later_memory_share)
    append(line, {"--gpu-memory-utilization", fixed(std::floor(share * 100) / 100, 2)});
  return {FixKind::run, {{Invocation{line, choose_cards(used, facts)}}}};
}

Remedy launch_ollama(const LanguageModel& model, const RunSettings& settings, const std::vector<GpuMemory>& cards) {
  const RunSettings usual = choose_settings(model, {}, cards);
  std::vector<Variable> changes;
  std::vector<Message> sentences;
  if (settings.context != usual.context && model.ollama.model_context) {
    sentences.push_back(say("fit.ollama-parameter").with("context", settings.context));
  } else if (settings.context != usual.context) {
    changes.push_back({"OLLAMA_CONTEXT_LENGTH", cat(settings.context)});
  }
  if (settings.parallel != usual.parallel) changes.push_back({"OLLAMA_NUM_PARALLEL", cat(settings.parallel)});
  if (settings.kv_type != usual.kv_type) changes.push_back({"OLLAMA_KV_CACHE_TYPE", settings.kv_type});
  if (settings.kv_type != usual.kv_type && settings.kv_type != "f16")
    changes.push_back({"OLLAMA_FLASH_ATTENTION", "1"});
  if (changes.empty()) return {in_a_row(sentences), run({"ollama", "run", model.name})};

  Strings assignments;
  Action in_shell{FixKind::set_variable};
  for (const Variable& change : changes) {
    assignments.push_back(cat(change.name, '=', change.value.value_or("")));
    in_shell.steps.push_back({change});
  }
  if (!model.ollama.is_service) {
    sentences.push_back(say("fit.ollama-restart"));
    return {in_a_row(sentences), in_shell + run({"ollama", "serve"})};
  }
  sentences.push_back(say("fit.ollama-service").with("variables", join(assignments, " ")));
  return {in_a_row(sentences), as_root(run({"systemctl", "edit", "ollama"}) + run({"systemctl", "restart", "ollama"}))};
}

}  // namespace

Remedy launch(const LanguageModel& model, const RunSettings& settings, const Placement& placement,
              const std::vector<GpuMemory>& cards, const System& facts) {
  if (model.runner == ModelRunner::ollama) return launch_ollama(model, settings, cards);
  return {in_a_row({}), model.runner == ModelRunner::vllm ? launch_vllm(model, settings, placement, cards, facts)
                                                          : launch_llama_cpp(model, settings, placement)};
}

}  // namespace gpudoctor
