#include "fit/settings.hpp"

#include <cmath>

#include "base/error.hpp"
#include "knowledge/language_models.hpp"

namespace gpudoctor {
namespace {

// llama.cpp starts from the model's own limit, and shortens it as far as this to make the model fit (common/common.h).
constexpr int short_context = 4096;

// llama.cpp's common/arg.cpp, Ollama's docs/faq.mdx, and vLLM's config/cache.py.
Strings kv_types_of(ModelRunner runner) {
  if (runner == ModelRunner::vllm) return {"f16", "bf16", "fp8"};
  if (runner == ModelRunner::ollama) return {"f16", "q8_0", "q4_0"};
  return {"f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"};
}

const TensorType& kv_tensor_type(const std::string& kv_type) {
  return *find_by(tensor_types(), &TensorType::name, kv_type == "fp8" ? "f8_e4m3" : kv_type);
}

// llama.cpp refuses a quantised cache without flash attention, or with a head that is no whole number of blocks.
bool can_cache_as(const LanguageModel& model, const std::string& kv_type) {
  const int block = kv_tensor_type(kv_type).block_values;
  const auto divides = [&](const ModelLayer& layer) {
    return std::fmod(layer.key_length, block) == 0 && std::fmod(layer.value_length, block) == 0;
  };
  return block == 1 || (model.flash_attention && std::ranges::all_of(model.layers, divides));
}

// Ollama strips quotes from its variables.
std::string ollama_variable(const LanguageModel& model, const std::string& name) {
  return lower(trim(replace_all(lookup(model.ollama.variables, name).value_or(""), "\"", "")));
}

std::optional<int> ollama_number(const LanguageModel& model, const std::string& name) {
  const std::int64_t number = parse_int(ollama_variable(model, name)).value_or(0);
  return number > 0 ? std::optional(static_cast<int>(std::min<std::int64_t>(number, 1 << 30))) : std::nullopt;
}

double total_gib(const std::vector<GpuMemory>& cards) {
  double sum = 0;
  for (const GpuMemory& card : cards) sum += card.total.value_or(0) / 0x1p30;
  return sum;
}

// Ollama's server/routes.go.
int ollama_context(const LanguageModel& model, const std::vector<GpuMemory>& cards) {
  const double gib = total_gib(cards);
  const int by_memory = gib >= 47 ? 262144 : gib >= 23 ? 32768 : short_context;
  return model.ollama.model_context.value_or(ollama_number(model, "OLLAMA_CONTEXT_LENGTH").value_or(by_memory));
}

int choose_context(const LanguageModel& model, std::optional<int> asked, const std::vector<GpuMemory>& cards) {
  const auto within_limit = [&](int context) { return std::min(context, model.trained_context.value_or(context)); };
  if (model.runner == ModelRunner::ollama) return within_limit(asked.value_or(ollama_context(model, cards)));
  if (model.runner == ModelRunner::vllm) return asked.value_or(model.trained_context.value_or(short_context));
  return asked.value_or(within_limit(short_context));
}

std::string choose_kv_type(const LanguageModel& model, const std::optional<std::string>& asked) {
  const Strings offered = kv_types_of(model.runner);
  if (!asked) {
    const std::string set = ollama_variable(model, "OLLAMA_KV_CACHE_TYPE");
    return has(offered, set) && can_cache_as(model, set) ? set : "f16";
  }
  static const std::map<std::string, std::string> other_names{{"auto", "f16"},     {"fp16", "f16"},
                                                              {"float16", "f16"},  {"bfloat16", "bf16"},
                                                              {"fp8_e4m3", "fp8"}, {"fp8_e5m2", "fp8"}};
  std::string type = lookup(other_names, lower(*asked)).value_or(lower(*asked));
  if (!has(offered, type)) {
    throw InputError(cat("--kv-type takes one of ", join(offered, ", "), " for a model that ", name_of(model.runner),
                         " runs, not '", *asked, "'"));
  }
  if (!can_cache_as(model, type)) {
    throw InputError(cat(
        "this model cannot have a ", type, " cache, ",
        model.flash_attention ? "since the length of its heads is no multiple of 32" : "which needs flash attention"));
  }
  return type;
}

// vLLM's engine/arg_utils.py, and llama.cpp's -ub.
int choose_batch(const LanguageModel& model, const std::vector<GpuMemory>& cards) {
  if (model.runner != ModelRunner::vllm) return 512;
  return std::ranges::any_of(cards, [](const GpuMemory& card) { return total_gib({card}) >= 70; }) ? 8192 : 2048;
}

}  // namespace

RunSettings choose_settings(const LanguageModel& model, const FitRequest& request,
                            const std::vector<GpuMemory>& cards) {
  return {.context = choose_context(model, request.context, cards),
          .parallel = request.parallel.value_or(ollama_number(model, "OLLAMA_NUM_PARALLEL").value_or(1)),
          .kv_type = choose_kv_type(model, request.kv_type),
          .batch = choose_batch(model, cards)};
}

Strings smaller_kv_types(const LanguageModel& model, const std::string& kv_type) {
  return erased_if(Strings{"f16", "q8_0", "fp8", "q4_0"}, [&](const std::string& type) {
    return !has(kv_types_of(model.runner), type) || kv_value_bytes(type) >= kv_value_bytes(kv_type) ||
           !can_cache_as(model, type);
  });
}

double kv_value_bytes(const std::string& kv_type) {
  const TensorType& type = kv_tensor_type(kv_type);
  return static_cast<double>(type.block_bytes) / type.block_values;
}

}  // namespace gpudoctor
