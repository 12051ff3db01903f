#include "base/host_ranges.hpp"
#include "render/figures.hpp"
#include "render/sections/sections.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t most_fleet_rows = 40;

// One row for all the machines that have the same cells.
Table fleet_table(Strings header, const std::map<Strings, Strings>& machines_by_cells, const Style& style) {
  Table table{std::move(header), {}};
  for (const auto& [cells, machines] : machines_by_cells) {
    if (table.rows.size() == most_fleet_rows && !style.verbose) {
      const Message rest = say("fleet.more").with("count", machines_by_cells.size() - most_fleet_rows);
      table.rows.push_back({{word(rest, style.language), Tone::faint}});
      break;
    }
    auto& row = table.rows.emplace_back(std::vector<Cell>{{host_ranges(machines)}});
    for (const std::string& text : cells) row.push_back({text});
  }
  return table;
}

Headline fleet_verdict(const Report& report, Language language) {
  const Fleet& fleet = *report.fleet;
  const std::size_t all = static_cast<std::size_t>(fleet.machines) + fleet.unreadable.size();
  const std::size_t unknown = fleet.unreadable.size() + fleet.undecided.size();
  if (report.status == Status::undecided)
    return {Tone::faint, word(unknown == all ? say("fleet.nothing")
                                             : say("fleet.incomplete").with("count", unknown).with("all", all),
                              language)};
  if (report.status == Status::ok)
    return {Tone::good, word(say("fleet.healthy").with("count", fleet.machines), language)};
  return {report.status == Status::error ? Tone::error : Tone::warning,
          word(say("fleet.attention").with("count", all - fleet.healthy.size()).with("all", all), language)};
}

Section group_section(const FleetGroup& group, const Finding& finding, const Style& style) {
  const Message title = say(finding.confidence == Confidence::likely ? "fleet.group-likely" : "fleet.group")
                            .with("hosts", group.hosts)
                            .with("title", finding.title);
  Section section{{}, {Headline{tone_of(finding.severity), word(title, style.language), finding.id}}};
  if (style.quiet) return section;
  if (group.machines.size() > 1) {
    const Message example = say("fleet.example").with("count", group.machines.size()).with("machine", *finding.subject);
    section.blocks.emplace_back(Paragraph{word(example, style.language), Tone::faint});
  }
  if (!finding.evidence.empty()) section.blocks.emplace_back(EvidenceList{finding.evidence});
  section.blocks.emplace_back(FixList{word(say("render.fix"), style.language), finding.fixes});
  return section;
}

}  // namespace

void add_fleet(Document& document, const Report& report, const Style& style) {
  const Fleet& fleet = *report.fleet;
  const auto in_words = [&](const char* key) { return word(say(key), style.language); };
  if (!style.quiet) document.push_back({{}, {fleet_verdict(report, style.language)}});
  for (std::size_t i = 0; i < fleet.groups.size(); ++i) {
    document.push_back(group_section(fleet.groups[i], report.findings[i], style));
  }

  std::map<Strings, Strings> odd;
  for (const Outlier& outlier : fleet.outliers) {
    odd[{outlier.fact, outlier.value.value_or(in_words("fleet.absent")), outlier.usual}].push_back(outlier.machine);
  }
  if (!odd.empty()) {
    const Strings header = {"", "", in_words("fleet.value"), in_words("fleet.usual")};
    document.push_back({{}, {Headline{Tone::warning, in_words("fleet.odd")}, fleet_table(header, odd, style)}});
  }

  std::map<Strings, Strings> unknown;
  for (const Unreadable& entry : fleet.unreadable) unknown[{entry.reason}].push_back(entry.machine);
  if (!fleet.undecided.empty()) unknown[{in_words("fleet.undecided")}] = fleet.undecided;
  if (!unknown.empty()) {
    document.push_back({{}, {Headline{Tone::warning, in_words("fleet.unknown")}, fleet_table({}, unknown, style)}});
  }
  if (style.quiet) return;

  add_not_checked(document, report, style);
  if (!fleet.healthy.empty()) {
    const Message well = say("fleet.well").with("hosts", host_ranges(fleet.healthy));
    document.push_back({{}, {Headline{Tone::good, word(well, style.language)}}});
  }
  Section spreads{in_words("fleet.spread"), {}};
  for (const FleetSpread& spread : fleet.spreads) {
    const Message median =
        say("fleet.median").with("median", format_rate(spread.median, spread.unit)).with("count", spread.values.size());
    spreads.blocks.emplace_back(Spread{cat(spread.model, ", ", spread.test), spread.values, spread.unit, spread.floor,
                                       word(median, style.language)});
  }
  if (!spreads.blocks.empty()) document.push_back(std::move(spreads));
}

}  // namespace gpudoctor
