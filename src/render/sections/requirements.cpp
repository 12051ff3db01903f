#include <algorithm>

#include "render/sections/sections.hpp"

namespace gpudoctor {

void add_requirements(Document& document, const Report& report, const Style& style) {
  Table table;
  Report faults{.primary = report.primary, .facts = report.facts};
  for (const Requirement& requirement : report.requirements) {
    if (style.quiet && requirement.met == true) continue;
    const Tone tone = !requirement.met ? Tone::faint : *requirement.met ? Tone::good : Tone::error;
    table.rows.push_back({{cat(mark(tone), requirement.expression), tone},
                          {requirement.actual.value_or("")},
                          {requirement.cause.value_or(""), Tone::faint}});
  }
  if (table.rows.empty()) return;
  document.push_back({word(say("render.requirements"), style.language), {std::move(table)}});
  if (style.quiet) return;

  // Only what stands in a requirement's way is worth the script's user's time.
  for (const Finding& finding : report.findings) {
    const auto is_cause = [&](const Requirement& requirement) {
      return requirement.cause == finding.caused_by.value_or(finding.id);
    };
    if (std::ranges::any_of(report.requirements, is_cause)) faults.findings.push_back(finding);
  }
  if (!faults.findings.empty() && faults.primary) add_findings(document, faults, style);
}

}  // namespace gpudoctor
