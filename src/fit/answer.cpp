#include "fit/answer.hpp"

#include "actions/shell.hpp"
#include "base/pattern.hpp"
#include "fit/advice.hpp"

namespace gpudoctor {
namespace {

struct FitVerdict {
  std::optional<bool> fits;
  Message headline;
  std::vector<Remedy> remedies = {};
};

std::optional<std::int64_t> known_bytes(std::optional<double> bytes) {
  return bytes ? std::optional(whole_bytes(*bytes)) : std::nullopt;
}

std::string short_name(const LanguageModel& model) {
  static const Pattern cached(R"(models--([^/]+)/snapshots/)");
  static const Pattern last_part(R"(([^/]+)/*$)");
  if (model.runner == ModelRunner::ollama) return model.name;
  if (const auto repository = cached.capture(model.name); repository && model.runner == ModelRunner::vllm)
    return replace_all(*repository, "--", "/");
  return last_part.capture(model.name).value_or(model.name);
}

// The most that the cards can have free.
std::vector<GpuMemory> at_best(std::vector<GpuMemory> cards) {
  for (GpuMemory& card : cards)
    if (!card.free) card = emptied({card}).front();
  return cards;
}

Message sized(const char* key, double needed, const std::vector<GpuMemory>& cards) {
  return say(key).with("needed", size_text(needed)).with("free", size_text(free_memory_of(cards).value_or(0)));
}

// The weights alone can show that a model does not fit, and never that it does.
FitVerdict judge_unsized(const FitCase& asked) {
  const double weights = gpu_weight_bytes(asked.model);
  const std::vector<GpuMemory> best = at_best(asked.cards);
  if (weights > free_memory_of(best).value_or(0))
    return {false, sized("fit.weights-too-large", weights, best), {{say("fit.smaller-model")}}};
  return {std::nullopt, say("fit.unsized").with("key", asked.model.unsized_by).with("weights", size_text(weights))};
}

FitVerdict judge_without_free_memory(const FitCase& asked, double needed) {
  const std::vector<GpuMemory> best = at_best(asked.cards);
  if (const Placement placement = place_model(asked.model, asked.settings, best); !placement.whole)
    return {false, sized("fit.too-large-at-best", placement.needed.total(), best), {{say("fit.smaller-model")}}};
  const GpuMemory* unknown = find_where(asked.cards, [](const GpuMemory& card) { return !card.free; });
  FitVerdict verdict{std::nullopt,
                     say("fit.unknown-free")
                         .with("needed", size_text(needed))
                         .with("card", unknown->model.empty() ? unknown->name : unknown->model),
                     {{say("fit.give-vram")}}};
  if (!find_by(asked.facts.devices, &Device::name, unknown->name)->usable)
    verdict.remedies.push_back({say("fit.check-card"), inspect({"gpudoctor", "check"})});
  return verdict;
}

FitVerdict judge_placement(const FitCase& asked, const Placement& placement, int max_context) {
  const double needed = placement.needed.total();
  const auto free = free_memory_of(asked.cards);
  if (placement.whole) {
    const auto known = erased_if(asked.cards, [](const GpuMemory& card) { return !card.free; });
    return {true, sized("fit.fits", needed, known), {how_to_run(asked, placement)}};
  }
  if (!free) return judge_without_free_memory(asked, needed);
  return {false,
          needed > *free ? sized("fit.too-large", needed, asked.cards).with("missing", size_text(needed - *free))
                         : sized("fit.indivisible", needed, asked.cards),
          ways_to_fit(asked, placement, max_context)};
}

void record_placement(ModelFit& fit, const FitCase& asked, const Placement& placement) {
  fit.gpu_weights_bytes = whole_bytes(placement.needed.weights);
  fit.kv_cache_bytes = whole_bytes(placement.needed.cache);
  fit.working_bytes = whole_bytes(placement.needed.working);
  fit.reserve_bytes = whole_bytes(placement.needed.reserve);
  fit.total_bytes = whole_bytes(placement.needed.total());
  if (!placement.whole && !fit.available_bytes) return;
  fit.gpu_layers = placement.gpu_layers;
  fit.max_context = longest_context(asked.model, asked.settings, asked.cards);
  for (std::size_t i = 0; i < fit.cards.size(); ++i) {
    const MemoryUse use = placement.gpu_layers > 0 ? placement.cards[i] : MemoryUse{};
    fit.cards[i].planned_bytes = whole_bytes(use.total());
    fit.cards[i].layers = use.layers;
  }
}

ModelFit record_case(const FitCase& asked) {
  const LanguageModel& model = asked.model;
  ModelFit fit{.model = model.name,
               .program = model.runner,
               .architecture = model.architecture,
               .context = asked.settings.context,
               .parallel = asked.settings.parallel,
               .kv_type = asked.settings.kv_type,
               .weights_bytes = whole_bytes(model.stored_bytes),
               .gpu_weights_bytes = whole_bytes(gpu_weight_bytes(model)),
               .available_bytes = known_bytes(free_memory_of(asked.cards))};
  if (!model.layers.empty()) fit.layers = static_cast<int>(model.layers.size());
  for (const GpuMemory& card : asked.cards)
    fit.cards.push_back({card.name, card.model, known_bytes(card.free), {}, {}, card.unified});
  return fit;
}

std::vector<Message> fit_notes(const FitCase& asked, const FitRequest& request) {
  const LanguageModel& model = asked.model;
  std::vector<Message> notes;
  if (model.trained_context && request.context > model.trained_context) {
    notes.push_back(say(model.runner == ModelRunner::ollama ? "fit.capped" : "fit.past-limit")
                        .with("limit", *model.trained_context));
  }
  if (model.unplaced_window) notes.push_back(say("fit.unplaced-window"));
  if (model.projector_bytes > 0) notes.push_back(say("fit.projector").with("size", size_text(model.projector_bytes)));
  if (std::ranges::any_of(asked.cards, &GpuMemory::unified)) notes.push_back(say("fit.unified"));
  if (model.runner == ModelRunner::vllm && model.unsized_by.empty()) notes.push_back(say("fit.vllm-estimate"));
  return notes;
}

}  // namespace

void answer_fit(Report& report, const LanguageModel& model, const FitRequest& request, const std::vector<double>& vram,
                Language language) {
  const System facts = resolve(vram.empty() ? report.facts : Facts{.system = {.os = report.facts.system.os}});
  std::vector<GpuMemory> cards = vram.empty() ? gpu_memory_of(facts) : std::vector<GpuMemory>();
  for (const double size : vram)
    cards.push_back({.name = cat("/device:GPU:", cards.size()), .free = size, .total = size});
  const RunSettings settings = choose_settings(model, request, cards);
  const FitCase asked{model, settings, cards, facts};

  ModelFit& fit = report.fit.emplace(record_case(asked));
  FitVerdict verdict;
  if (model.unsized_by.empty()) {
    const Placement placement = place_model(model, settings, cards);
    record_placement(fit, asked, placement);
    if (!cards.empty()) verdict = judge_placement(asked, placement, fit.max_context.value_or(0));
  } else {
    verdict = judge_unsized(asked);
  }
  // The service's settings may ask for a far longer context.
  if (verdict.fits == true && !model.ollama.unread.empty() && !request.context)
    verdict = {std::nullopt, say("fit.settings-unread").with("file", model.ollama.unread)};
  if (cards.empty()) verdict = {false, say("fit.no-gpu"), {{say("fit.give-vram")}}};

  fit.fits = verdict.fits;
  report.status = !fit.fits ? Status::undecided : *fit.fits ? Status::ok : Status::error;
  report.headline = word(std::move(verdict.headline).with("model", short_name(model)), language);
  for (const Remedy& remedy : verdict.remedies)
    fit.fixes.push_back(render_fix(facts, remedy.action, word(remedy.text, language)));
  for (const Message& note : fit_notes(asked, request)) report.notes.push_back(word(note, language));
}

}  // namespace gpudoctor
