#include "engine/diagnose.hpp"

#include <algorithm>

#include "engine/notes.hpp"
#include "engine/roots.hpp"

namespace gpudoctor {
namespace {

std::vector<Evidence> word_evidence(const RawFinding& draft, Language language) {
  std::vector<Evidence> evidence;
  for (const RawEvidence& raw : draft.evidence) {
    Evidence item{word(raw.text, language), raw.source, raw.line > 0 ? std::optional(raw.line) : std::nullopt};
    const auto repeats = [&](const Evidence& other) { return other.text == item.text && other.source == item.source; };
    if (std::ranges::none_of(evidence, repeats)) evidence.push_back(std::move(item));
  }
  return evidence;
}

// The one place that gives a diagnosis its status.
void conclude(Report& report, const Verdict& verdict, Language language) {
  const Finding* primary = nullptr;
  bool has_error = false;
  for (const Finding& finding : report.findings) {
    const bool ignored = has(report.ignored, finding.id) || has(report.ignored, finding.caused_by.value_or(""));
    if (finding.severity == Severity::info || ignored) continue;
    if (!primary) primary = &finding;
    has_error = has_error || finding.severity == Severity::error;
  }
  if (primary) report.primary = primary->id;
  report.status = has_error                                  ? Status::error
                  : verdict.proof == Verdict::Proof::blocked ? Status::undecided
                  : primary                                  ? Status::warning
                  : verdict.proof == Verdict::Proof::shown   ? Status::ok
                                                             : Status::undecided;
  const bool by_finding = primary && report.status != Status::undecided;
  report.headline = by_finding ? primary->title : word(verdict.headline, language);
  if (by_finding && primary->confidence == Confidence::likely)
    report.headline = word(say("engine.likely").with("title", primary->title), language);
  if (verdict.scope && (by_finding || verdict.proof != Verdict::Proof::shown))
    report.notes.push_back(word(*verdict.scope, language));
  for (const auto& [name, version, reason] : verdict.not_checked)
    report.not_checked.push_back({name, version, word(reason, language)});
  for (const Message& note : verdict.notes) report.notes.push_back(word(note, language));
}

// Where a log leaves several causes open, the machine's own facts choose among them.
std::optional<RawFinding> weigh_guess(const RawFinding& guess, const Strings& found, const Strings& passed) {
  Strings causes = guess.alternatives;
  causes.insert(causes.begin(), guess.id);
  auto cause = std::ranges::find_if(causes, [&](const std::string& id) { return has(found, id); });
  if (cause == causes.end())
    cause = std::ranges::find_if(causes, [&](const std::string& id) { return !has(passed, id); });
  if (cause == causes.end()) return std::nullopt;
  RawFinding draft = cause == causes.begin() ? guess : finding(*cause);
  draft.evidence = guess.evidence;
  draft.deciding_command = guess.deciding_command;
  std::erase_if(causes, [&](const std::string& id) { return id == draft.id || has(passed, id); });
  return draft.likely(causes);
}

std::vector<RawFinding> drafts_from_logs(const System& logs, const Rulebook& book, const Strings& found,
                                         const Strings& passed, std::vector<RawEvidence>& unexplained) {
  std::vector<RawFinding> drafts;
  for (const Rule& rule : book.rules) {
    for (const RawFinding& draft : rule.judge(logs).findings) {
      auto weighed = draft.confidence == Confidence::likely ? weigh_guess(draft, found, passed) : draft;
      if (weighed) drafts.push_back(std::move(*weighed));
      if (!weighed) unexplained.insert(unexplained.end(), draft.evidence.begin(), draft.evidence.end());
    }
  }
  return drafts;
}

}  // namespace

Finding word_finding(const RawFinding& draft, Language language) {
  const CauseEntry entry = describe_cause(draft.id, language);
  std::vector<Fix> fixes;
  for (const Remedy& remedy : draft.remedies) {
    fixes.push_back(
        {word(remedy.text, language), remedy.command.empty() ? std::nullopt : std::optional(remedy.command)});
  }
  if (fixes.empty()) fixes = entry.fixes;
  if (draft.confidence == Confidence::likely && !draft.deciding_command.empty()) {
    fixes.push_back({word(say("engine.to-decide"), language), draft.deciding_command});
  }
  return {.id = draft.id,
          .severity = draft.severity.value_or(entry.severity),
          .confidence = draft.confidence,
          .subject = draft.subject,
          .title = draft.title ? word(*draft.title, language) : entry.title,
          .explanation = draft.explanation ? word(*draft.explanation, language) : entry.explanation,
          .evidence = word_evidence(draft, language),
          .fixes = fixes,
          .alternatives = draft.confidence == Confidence::likely ? draft.alternatives : Strings{}};
}

Report diagnose(Facts facts, const Rulebook& book, Language language, const Strings& ignored, const Facts* logs) {
  const System system = resolve(facts);
  // Several rules may judge one cause: a finding outranks a doubt, and a doubt outranks a pass.
  std::map<std::string_view, Outcome> outcomes;
  std::vector<RawFinding> drafts;
  Strings found;
  for (const Rule& rule : book.rules) {
    const Outcome outcome = rule.judge(system);
    outcomes[rule.id] += outcome;
    for (const RawFinding& draft : outcome.findings) {
      drafts.push_back(draft);
      add_once(found, draft.id);
    }
  }

  Report report{.gpudoctor_version = GPUDOCTOR_VERSION, .ignored = ignored, .facts = std::move(facts)};
  for (const auto& [id, outcome] : outcomes) {
    if (has(found, id)) continue;
    if (!outcome.undecided_reasons.empty()) {
      report.undecided.push_back({std::string(id), word(outcome.undecided_reasons.front().reason, language)});
    } else if (outcome.passed) {
      report.passed.emplace_back(id);
    }
  }
  const std::optional<System> attached = logs ? std::optional(resolve(*logs)) : std::nullopt;
  Diagnosis diagnosis{system, report.findings, ignored, std::move(outcomes), attached ? &*attached : nullptr};
  for (RawFinding& draft : logs ? drafts_from_logs(*attached, book, found, report.passed, diagnosis.unexplained)
                                : std::vector<RawFinding>{}) {
    draft.attached = true;
    std::erase(report.passed, draft.id);
    std::erase_if(report.undecided, [&](const Undecided& doubt) { return doubt.id == draft.id; });
    drafts.push_back(std::move(draft));
  }
  for (const RankedFinding& ranked : find_roots(std::move(drafts), ignored)) {
    report.findings.push_back(word_finding(ranked.draft, language));
    report.findings.back().caused_by = ranked.caused_by;
  }
  report.notes = notes_on(report.facts, language);
  diagnosis.passed = report.passed;
  diagnosis.undecided = report.undecided;
  conclude(report, book.verdict(diagnosis), language);
  return report;
}

}  // namespace gpudoctor
