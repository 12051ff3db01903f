#include "report/fleet/summary.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/host_ranges.hpp"
#include "report/load.hpp"

namespace gpudoctor {
namespace {

// This version's rules would only repeat themselves. Another version's report is judged again.
Report judged_report(std::string_view text, const Judge& judge) {
  if (trim(text).empty()) throw InputError("it is empty");
  Report saved = load_report(text);
  if (saved.fleet || saved.changes || saved.plan || saved.fit || saved.causes) {
    throw InputError(cat("it is the output of ", saved.command, ", not a machine's report"));
  }
  const bool stands = saved.gpudoctor_version == GPUDOCTOR_VERSION;
  return stands ? std::move(saved) : judge(std::move(saved));
}

Status status_of(const Report& report, const Fleet& fleet) {
  if (!report.findings.empty() && report.findings.front().severity == Severity::error) return Status::error;
  if (fleet.machines == 0 || !fleet.unreadable.empty() || !fleet.undecided.empty()) return Status::undecided;
  return fleet.groups.empty() && fleet.outliers.empty() ? Status::ok : Status::warning;
}

}  // namespace

void FleetSummary::add_failure(const std::string& machine, std::string reason) {
  const std::scoped_lock lock(mutex_);
  fleet_.unreadable.push_back({machine, std::move(reason)});
}

void FleetSummary::add(const std::string& machine, std::string_view text) {
  const auto several = [text](std::string_view part) { return text.find(part) != text.rfind(part); };
  if (!several("\"schema_version\"") && !several(page_mark)) return add_report(machine, text);
  const std::vector<FoundReport> found = reports_in(text);
  std::size_t pages = 0;
  for (std::size_t at = text.find(page_mark); at != text.npos; at = text.find(page_mark, at + 1)) ++pages;
  if (found.size() <= 1 && (pages <= 1 || trim(text).starts_with('{'))) return add_report(machine, text);
  for (std::size_t i = 0; i < found.size(); ++i) add_report(cat(machine, '#', i + 1), found[i].json);
  for (std::size_t i = found.size(); i < pages; ++i)
    add_failure(cat(machine, '#', i + 1), "the report is truncated: the data at its end is missing");
}

void FleetSummary::add_report(const std::string& machine, std::string_view text) {
  Report report;
  try {
    report = judged_report(text, judge_);
  } catch (const InputError& error) {
    return add_failure(machine, error.what());
  }
  const Likeness likeness = likeness_of(report.facts);

  const std::scoped_lock lock(mutex_);
  ++fleet_.machines;
  peers_.add(machine, likeness);
  Strings roots;
  for (const Finding& finding : report.findings) {
    const bool counts = !finding.caused_by && finding.severity != Severity::info && !has(report.ignored, finding.id);
    if (!counts || has(roots, finding.id)) continue;
    roots.push_back(finding.id);
    Group& group = groups_[finding.id];
    const bool is_example = group.machines.empty() || finding.severity > group.finding.severity ||
                            (finding.severity == group.finding.severity && machine < group.example);
    if (is_example) std::tie(group.example, group.finding, group.report) = std::tie(machine, finding, report);
    group.machines.push_back(machine);
  }
  if (roots.empty() && report.status != Status::undecided) fleet_.healthy.push_back(machine);
  if (report.status == Status::undecided) fleet_.undecided.push_back(machine);
  for (const NotChecked& program : report.not_checked)
    not_checked_.try_emplace({program.name, program.version}, program);
}

// The machine may have written its report in another language.
Finding FleetSummary::worded(const Group& group) const {
  Finding finding = group.finding;
  for (const Finding& fresh : judge_(group.report).findings) {
    if (fresh.id == finding.id && fresh.subject == finding.subject && !fresh.caused_by) finding = fresh;
  }
  finding.subject = group.example;
  return finding;
}

Report FleetSummary::conclude() {
  Report report{.gpudoctor_version = GPUDOCTOR_VERSION};
  for (const auto& [id, group] : groups_) report.findings.push_back(worded(group));
  const auto weight = [&](const Finding& one) { return std::pair(one.severity, groups_.at(one.id).machines.size()); };
  std::ranges::stable_sort(report.findings, std::greater(), weight);
  for (const Finding& finding : report.findings) {
    Strings& machines = groups_.at(finding.id).machines;
    std::ranges::sort(machines);
    fleet_.groups.push_back({finding.id, machines, host_ranges(machines)});
  }

  peers_.find_outliers(fleet_);
  std::set<std::string_view> odd;
  for (const Outlier& outlier : fleet_.outliers) odd.insert(outlier.machine);
  std::erase_if(fleet_.healthy, [&](const std::string& machine) { return odd.contains(machine); });
  std::ranges::sort(fleet_.healthy);
  std::ranges::sort(fleet_.undecided);
  std::ranges::sort(fleet_.unreadable, {}, &Unreadable::machine);

  for (const auto& entry : not_checked_) report.not_checked.push_back(entry.second);
  if (!report.findings.empty()) report.primary = report.findings.front().id;
  report.status = status_of(report, fleet_);
  report.fleet = std::move(fleet_);
  return report;
}

}  // namespace gpudoctor
