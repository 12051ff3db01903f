#include "rules/verdict/verdict.hpp"

#include <algorithm>

namespace gpudoctor {

Verdict unproven(Verdict::Proof proof, Message reason) {
  return {proof, in_a_row({say("verdict.undecided"), std::move(reason)})};
}

Verdict verdict_on(const Diagnosis& diagnosis) {
  const System& facts = diagnosis.facts;
  Verdict verdict = facts.workload       ? verdict_on_job(diagnosis)
                    : !facts.known.files ? verdict_on_log(facts, diagnosis)
                                         : verdict_on_machine(diagnosis);
  if (!diagnosis.logs) return verdict;
  // A text beside a report need not show a GPU at work, but it must show no failure.
  Verdict text = verdict_on_log(*diagnosis.logs, diagnosis);
  if (!diagnosis.ruled_out.empty()) {
    const RawEvidence& symptom = diagnosis.ruled_out.front();
    text = unproven(
        Verdict::Proof::blocked,
        in_a_row({say("verdict.ruled-out").with("source", symptom.source).with("line", symptom.line), symptom.text}));
  }
  if (text.proof == Verdict::Proof::blocked) {
    if (verdict.proof == Verdict::Proof::shown && std::ranges::none_of(diagnosis.findings, is_fault))
      verdict.scope = verdict.headline;
    verdict.proof = text.proof;
    verdict.headline = text.headline;
  }
  verdict.notes.insert(verdict.notes.end(), text.notes.begin(), text.notes.end());
  return verdict;
}

}  // namespace gpudoctor
