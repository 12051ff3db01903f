#include "render/sections/sections.hpp"

namespace gpudoctor {

void add_checks(Document& document, const Report& report, const Style& style) {
  Section detail{word(say("render.checks"), style.language), {}, true};
  Table undecided_reasons;
  for (const Undecided& doubt : report.undecided) undecided_reasons.rows.push_back({{"? " + doubt.id}, {doubt.reason}});
  if (!undecided_reasons.rows.empty()) detail.blocks.emplace_back(std::move(undecided_reasons));
  if (!report.passed.empty()) detail.blocks.emplace_back(Paragraph{"✓ " + join(report.passed, ", "), Tone::faint});
  if (detail.blocks.empty()) return;
  document.push_back(std::move(detail));

  Message tally = report.undecided.empty() ? say("render.tally")
                  : style.verbose          ? say("render.tally-undecided")
                                           : say("render.tally-undecided-hint");
  std::string text = word(
      std::move(tally).with("passed", report.passed.size()).with("undecided", report.undecided.size()), style.language);
  if (report.seconds) text += word(say("render.seconds").with("seconds", fixed(*report.seconds, 1)), style.language);
  document.push_back({{}, {Paragraph{text, Tone::faint}}});
}

}  // namespace gpudoctor
