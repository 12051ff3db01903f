#include "render/sections/sections.hpp"

namespace gpudoctor {
namespace {

// All bars have one scale, so that what is needed can be held against what is free.
Table memory_bars(const ModelFit& fit, Tone verdict, Language language) {
  const auto scale = static_cast<double>(
      std::max({fit.total_bytes.value_or(fit.gpu_weights_bytes), fit.available_bytes.value_or(0), std::int64_t{1}}));
  Table table;
  const auto add = [&](const char* key, std::optional<std::int64_t> bytes, Tone tone, std::string remark = {}) {
    const Cell size = bytes ? Cell{format_bytes(*bytes), tone, static_cast<double>(*bytes) / scale}
                            : Cell{word(say("render.fit-unknown"), language), Tone::faint};
    table.rows.push_back({{word(say(key), language)}, size, {std::move(remark), Tone::faint}});
  };
  const std::string stored = format_bytes(fit.weights_bytes);
  const std::string tokens = fit.parallel > 1 ? cat(fit.parallel, " × ", fit.context) : cat(fit.context);
  add("render.fit-weights", fit.gpu_weights_bytes, Tone::info,
      stored == format_bytes(fit.gpu_weights_bytes) ? ""
                                                    : word(say("render.fit-of-stored").with("size", stored), language));
  add("render.fit-cache", fit.kv_cache_bytes, Tone::info,
      word(say("render.fit-tokens").with("context", tokens).with("type", fit.kv_type), language));
  if (fit.total_bytes) {
    add("render.fit-working", fit.working_bytes, Tone::info);
    add("render.fit-reserve", fit.reserve_bytes, Tone::info,
        word(say("render.fit-reserved-for").with("program", name_of(fit.program)), language));
    add("render.fit-needed", fit.total_bytes, verdict);
  }
  add("render.fit-free", fit.available_bytes, Tone::plain, fit.cards.size() == 1 ? fit.cards.front().model : "");
  return table;
}

Table card_bars(const ModelFit& fit, Language language) {
  Table table;
  for (const FitCard& card : fit.cards) {
    Cell use{card.available_bytes ? format_bytes(*card.available_bytes) : word(say("render.fit-unknown"), language)};
    if (card.planned_bytes && card.available_bytes > 0) {
      use = {word(say("render.fit-card-use").with("used", format_bytes(*card.planned_bytes)).with("free", use.text),
                  language),
             Tone::info, static_cast<double>(*card.planned_bytes) / static_cast<double>(*card.available_bytes)};
    }
    const std::string layers =
        card.layers ? word(say("render.fit-card-layers").with("count", *card.layers), language) : "";
    table.rows.push_back({{card.name}, use, {layers}, {card.model, Tone::faint}});
  }
  return table;
}

Message what_fits(const ModelFit& fit) {
  Message text = in_a_row({});
  // vLLM takes all layers or none.
  if (fit.program != ModelRunner::vllm) {
    text.sequel.push_back(
        say("render.fit-layers").with("count", fit.gpu_layers.value_or(0)).with("layers", fit.layers.value_or(0)));
  }
  text.sequel.push_back(fit.max_context > 0 ? say("render.fit-longest").with("context", *fit.max_context)
                                            : say("render.fit-no-context"));
  return text;
}

}  // namespace

void add_fit(Document& document, const Report& report, const Style& style) {
  const ModelFit& fit = *report.fit;
  const Language language = style.language;
  const Tone tone = !fit.fits ? Tone::faint : *fit.fits ? Tone::good : Tone::error;
  if (style.quiet && fit.fits == true) return;
  Section section{{}, {Headline{tone, report.headline}}};
  if (!style.quiet) {
    section.blocks.emplace_back(memory_bars(fit, tone, language));
    if (fit.cards.size() > 1) section.blocks.emplace_back(card_bars(fit, language));
    if (fit.max_context && !fit.cards.empty()) section.blocks.emplace_back(Paragraph{word(what_fits(fit), language)});
    for (const std::string& note : report.notes) section.blocks.emplace_back(Paragraph{note, Tone::faint});
  }
  if (!fit.fixes.empty())
    section.blocks.emplace_back(
        FixList{word(say(fit.fits == true ? "render.run" : "render.fix"), language), fit.fixes});
  document.push_back(std::move(section));
}

}  // namespace gpudoctor
