#include "rules/messages/symptoms.hpp"

#include <algorithm>

#include "base/table.hpp"
#include "engine/catalog.hpp"
#include "rules/causes.hpp"
#include "rules/driver/rules.hpp"
#include "rules/hardware/rules.hpp"
#include "rules/install/resolver.hpp"
#include "rules/memory/rules.hpp"
#include "rules/messages/signs.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

Outcome known_messages(const System& facts);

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
  for (const char* name : {"torch", "tensorflow", "jax", "onnxruntime", "paddle", "cupy"}) {
    if (!contains(quoted, name)) continue;
    const Framework* known = find_framework(facts.frameworks, name);
    return known ? *known : Framework{.name = name};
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
  if (!remedy.command.empty()) draft.fix(std::move(remedy));
}

// The words that the machine's own rules have for such a card.
void fit_wording(const System& facts, const Signs& signs, RawFinding& draft) {
  if (signs.find("grace-card") && draft.id == cause::driver_fabric_manager) word_for_rack(draft);
  if (signs.find("grace-card") && draft.id == cause::memory_held_by_others) word_as_shared_memory(draft, facts);
  if (signs.find("contained-xid") && signs.find("ecc-error") && !signs.find("gpu-lost") &&
      draft.id == cause::hardware_fault)
    word_as_contained(draft);
}

std::optional<RawFinding> draft_from(const Row& meaning, const Signs& signs) {
  const Sign* symptom = signs.find(meaning["symptom"]);
  if (!symptom || signs.find(meaning["unless"])) return std::nullopt;
  RawFinding draft = finding(meaning["cause"]);
  if (draft.id.starts_with("library.")) draft.title = symptom->title;
  cite_sign(draft, *symptom);
  for (const std::string& needed : words(meaning["with"])) {
    const Sign* sign = signs.find(needed);
    if (!sign) return std::nullopt;
    cite_sign(draft, *sign);
  }
  if (!meaning["alternatives"].empty()) {
    draft.likely(words(meaning["alternatives"]));
    draft.deciding_command = meaning["deciding_command"].empty() ? "gpudoctor check" : meaning["deciding_command"];
  }
  if (meaning["severity"] == "error") draft.as(Severity::error);
  if (meaning["severity"] == "warning") draft.as(Severity::warning);
  return draft;
}

std::vector<RawFinding> found_by_other_rules(const System& facts) {
  Outcome outcome;
  for (const Rule& rule : all_rules().rules) {
    if (rule.judge != known_messages) outcome += rule.judge(facts);
  }
  return outcome.findings;
}

// A message that names its cause is a finding. One that has several causes is a finding only while nothing better
// accounts for it: otherwise a loud last line would stand beside, or above, the fault that led to it.
Outcome known_messages(const System& facts) {
  if (facts.known.files) return not_applicable();
  static const std::vector<Row> meanings = read_table("rules/messages/meanings.csv");
  const std::vector<RawFinding> others = found_by_other_rules(facts);
  Signs signs(facts);
  for (const RawFinding& other : others) signs.add({other.id, other.evidence});
  std::vector<RawFinding> certain;
  std::vector<RawFinding> guesses;
  std::vector<const Sign*> judged;
  for (const Row& meaning : meanings) {
    const Sign* symptom = signs.find(meaning["symptom"]);
    if (!symptom || std::ranges::find(judged, symptom) != judged.end()) continue;
    if (auto draft = draft_from(meaning, signs)) {
      judged.push_back(symptom);
      (draft->confidence == Confidence::certain ? certain : guesses).push_back(std::move(*draft));
    }
  }

  std::vector<RawFinding> known = certain;
  known.insert(known.end(), others.begin(), others.end());
  for (RawFinding& guess : guesses) {
    const auto outranks = [&](const RawFinding& other) { return severity_of(other) >= severity_of(guess); };
    const auto accounts_for = [&](const RawFinding& other) {
      return outranks(other) && (other.id == guess.id || has(guess.alternatives, other.id));
    };
    if (const auto reason = std::ranges::find_if(known, accounts_for); reason != known.end()) {
      // The engine joins findings of one cause, so this adds the line to that one's evidence.
      RawFinding support = finding(reason->id).as(severity_of(*reason)).likely(reason->alternatives);
      support.evidence = {guess.evidence.front()};
      if (reason->confidence == Confidence::likely) support.deciding_command = guess.deciding_command;
      certain.push_back(std::move(support));
    } else if (std::ranges::none_of(known, outranks)) {
      known.push_back(guess);
      certain.push_back(std::move(guess));
    }
  }
  Outcome outcome;
  for (RawFinding& draft : certain) {
    fit_remedy(facts, draft);
    fit_wording(facts, signs, draft);
    outcome += std::move(draft);
  }
  return outcome;
}

// gpudoctor's own output, pasted without its data, has been judged already.
Outcome quoted_findings(const System& facts) {
  Outcome outcome;
  for (const QuotedFinding& quoted : facts.log.quoted_findings) {
    if (!is_cause(quoted.headline.name)) continue;
    RawFinding draft = finding(quoted.headline.name).as(quoted.warning ? Severity::warning : Severity::error);
    draft.evidence = {evidence_from(quoted.headline)};
    outcome += quoted.likely ? draft.likely({}) : draft;
  }
  return outcome;
}

}  // namespace

std::vector<Rule> symptoms_rules() {
  return {{cause::workload_bug, known_messages}, {cause::workload_bug, quoted_findings}};
}

const LogEvent* overruled_symptom(const System& facts) {
  const auto& symptoms = facts.log.symptoms;
  const auto success = std::ranges::find(symptoms, "gpu-in-use", &LogEvent::name);
  if (success == symptoms.end() || success + 1 == symptoms.end()) return nullptr;
  Facts without = facts;
  without.log.symptoms.assign(success + 1, symptoms.end());
  // A list of devices has the CPU too.
  std::erase_if(without.log.symptoms, [](const LogEvent& seen) { return seen.name == "only-cpu-listed"; });
  for (const RawFinding& draft : known_messages(resolve(without)).findings) {
    if (severity_of(draft) == Severity::info || draft.evidence.empty()) continue;
    const RawEvidence& item = draft.evidence.front();
    const auto seen = std::find_if(success + 1, symptoms.end(), [&](const LogEvent& one) {
      return one.source == item.source && one.line == item.line;
    });
    if (seen != symptoms.end()) return &*seen;
  }
  return nullptr;
}

}  // namespace gpudoctor
