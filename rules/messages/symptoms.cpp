#include "rules/messages/symptoms.hpp"

#include <algorithm>

#include "actions/resolver.hpp"
#include "base/pattern.hpp"
#include "base/table.hpp"
#include "engine/catalog.hpp"
#include "knowledge/packages.hpp"
#include "rules/causes.hpp"
#include "rules/driver/rules.hpp"
#include "rules/hardware/rules.hpp"
#include "rules/memory/rules.hpp"
#include "rules/messages/signs.hpp"

namespace gpudoctor {
namespace {

void cite_sign(RawFinding& draft, const Sign& sign) {
  draft.evidence.insert(draft.evidence.end(), sign.evidence.begin(), sign.evidence.end());
}

// The framework that the evidence names, else the only one in the log.
std::optional<Framework> framework_concerned(const System& facts, const RawFinding& draft) {
  std::string quoted;
  for (const RawEvidence& item : draft.evidence) {
    for (const auto& value : item.text.values) quoted += lower(value.second);
  }
  if (contains(quoted, "bitsandbytes") || contains(quoted, "xformers")) return std::nullopt;
  for (const GpuPackage& package : gpu_packages()) {
    if (package.pip_name.empty() || !contains(quoted, package.name)) continue;
    const Framework* known = find_framework(facts.frameworks, package.name);
    return known ? *known : Framework{.name = package.name};
  }
  if (facts.frameworks.size() == 1 && !facts.frameworks[0].extends) return facts.frameworks[0];
  return std::nullopt;
}

void fit_remedy(const System& facts, RawFinding& draft) {
  if (draft.id != cause::package_cpu_build && draft.id != cause::package_arch_missing &&
      draft.id != cause::package_wrong_vendor)
    return;
  const auto framework = framework_concerned(facts, draft);
  // Without the card, a command could pick a build that fails in the same way.
  if (!framework || (draft.id != cause::package_cpu_build && gpus(facts).empty())) return;
  Remedy remedy = install_gpu_build(facts, framework->name, framework->version);
  if (remedy.action) draft.fix(std::move(remedy));
}

// The words that the machine's own rules have for such a card.
void fit_wording(const System& facts, const Signs& signs, RawFinding& draft) {
  if (signs.find("grace-card") && draft.id == cause::driver_fabric_manager) word_for_rack(draft);
  if (signs.find("grace-card") && draft.id == cause::memory_held_by_others) word_as_shared_memory(draft, facts);
  if (signs.find("contained-xid") && signs.find("ecc-error") && !signs.find("gpu-lost") &&
      draft.id == cause::hardware_fault)
    word_as_contained(draft);
}

enum class Place { before_success, between_successes, after_success };

// Where a sign's line stands to the times that a GPU worked. What is on no message's line counts as before.
Place place_of(const Log& log, const Sign& sign) {
  Place place = Place::before_success;
  if (sign.evidence.empty()) return place;
  bool has_worked = false;
  for (const LogEvent& event : log.symptoms) {
    const bool is_own = event.source == sign.evidence.front().source && event.line == sign.evidence.front().line;
    if (event.name == "gpu-in-use") {
      if (place == Place::after_success) place = Place::between_successes;
      has_worked = true;
    } else if (has_worked && is_own && event.name != "only-cpu-listed") {  // a list of devices has the CPU too
      place = Place::after_success;
    }
  }
  return place;
}

// `doubtful` raises no alarm, and allows no health.
enum class Relevance { holds, doubtful, cancelled };

// A GPU at work cancels only the failures that came before it first worked. One between two successes may have come
// again, since only a message's first line is kept. Words that merely suggest a fault stay doubtful after a success.
Relevance relevance_of(const System& facts, const Signs& signs, const Sign& sign, std::string_view unless) {
  const Place place = place_of(facts.log, sign);
  Relevance relevance = Relevance::holds;
  for (const std::string& name : split(unless, '|')) {
    if (!signs.find(name)) continue;
    const bool is_success = name == "gpu-in-use" || (name == "runs-well" && !signs.find("work-went-on"));
    if (!is_success || place == Place::before_success) return Relevance::cancelled;
    if (place == Place::between_successes || name == "runs-well") relevance = Relevance::doubtful;
  }
  return relevance;
}

bool names_other_program(const RawEvidence& line) {
  static const Pattern word(R"(([a-z][\w-]+))");
  static const Strings commands = gpu_commands();
  const std::string text = lower(line.text.values.front().second);
  return std::ranges::any_of(word.capture_all(text), [](std::string_view name) {
    return name == "ptxas" || has(commands, name) || is_unjudged_gpu_software(name);
  });
}

std::optional<RawFinding> draft_from(const Row& meaning, const Sign& symptom, const Signs& signs) {
  RawFinding draft = finding(meaning["cause"]);
  if (draft.id.starts_with("library.")) draft.title = symptom.title;
  cite_sign(draft, symptom);
  for (const std::string& needed : words(meaning["with"])) {
    const Sign* sign = signs.find(needed);
    if (!sign) return std::nullopt;
    cite_sign(draft, *sign);
  }
  if (!meaning["alternatives"].empty()) {
    draft.likely(words(meaning["alternatives"]));
    draft.own_failure = symptom.own_failure;
    draft.of_other_program = std::ranges::any_of(symptom.evidence, names_other_program);
    const std::string line = meaning["deciding_command"].empty() ? "gpudoctor check" : meaning["deciding_command"];
    draft.deciding_command = as_written(contains(line, "modprobe") ? FixKind::run : FixKind::inspect, line);
  }
  if (meaning["severity"] == "error") draft.as(Severity::error);
  if (meaning["severity"] == "warning") draft.as(Severity::warning);
  return draft;
}

std::vector<RawFinding> proposals_of(const System& facts, const Signs& signs, std::vector<RawEvidence>& doubtful) {
  static const std::vector<Row> meanings = read_table("rules/messages/meanings.csv");
  std::vector<RawFinding> proposals;
  std::vector<const Sign*> judged;
  for (const Row& meaning : meanings) {
    const Sign* symptom = signs.find(meaning["symptom"]);
    if (!symptom || std::ranges::find(judged, symptom) != judged.end()) continue;
    const Relevance relevance = relevance_of(facts, signs, *symptom, meaning["unless"]);
    auto draft = relevance == Relevance::cancelled ? std::nullopt : draft_from(meaning, *symptom, signs);
    if (!draft) continue;
    judged.push_back(symptom);
    if (relevance == Relevance::doubtful) doubtful.push_back(draft->evidence.front());
    if (relevance == Relevance::holds) proposals.push_back(std::move(*draft));
  }
  return proposals;
}

// gpudoctor's own output, pasted without its data, has been judged already.
void add_quoted_findings(const Log& log, std::vector<RawFinding>& findings) {
  for (const QuotedFinding& quoted : log.quoted_findings) {
    if (!is_cause(quoted.headline.name)) continue;
    RawFinding draft = finding(quoted.headline.name).as(quoted.warning ? Severity::warning : Severity::error);
    draft.evidence = {evidence_from(quoted.headline)};
    findings.push_back(quoted.likely ? draft.likely({}) : draft);
  }
}

}  // namespace

void judge_messages(const System& facts, Judgement& judgement) {
  if (facts.log.sources.empty()) return;
  std::vector<RawFinding>& findings = judgement.findings;
  const auto first_quoted = std::ssize(findings);
  add_quoted_findings(facts.log, findings);
  Signs signs(facts);
  for (const RawFinding& found : findings) signs.add({found.id, found.evidence});
  const auto first_proposed = std::ssize(findings);
  rank(judgement, proposals_of(facts, signs, judgement.unexplained));
  for (RawFinding& draft : std::span(findings).subspan(first_proposed)) {
    fit_remedy(facts, draft);
    fit_wording(facts, signs, draft);
  }
  // A program's own line is better evidence than a headline about it, and goes first.
  std::rotate(findings.begin() + first_quoted, findings.begin() + first_proposed, findings.end());
}

}  // namespace gpudoctor
