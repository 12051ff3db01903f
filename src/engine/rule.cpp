#include "engine/rule.hpp"

#include "engine/catalog.hpp"

namespace gpudoctor {

RawFinding finding(std::string cause_id) { return {.id = std::move(cause_id)}; }

Severity severity_of(const RawFinding& draft) {
  return draft.severity ? *draft.severity : describe_cause(draft.id, Language::en).severity;
}

RawFinding& RawFinding::as(Severity level) {
  severity = level;
  return *this;
}

RawFinding& RawFinding::about(const Device& device) {
  subject = device.name;
  return *this;
}

RawFinding& RawFinding::about(const Device* device_if_known) {
  return device_if_known ? about(*device_if_known) : *this;
}

RawFinding& RawFinding::about(const Python& environment, std::string framework_name) {
  subject = environment.prefix ? environment.prefix.value : environment.executable.value;
  framework = std::move(framework_name);
  return *this;
}

RawFinding& RawFinding::titled(Message text) {
  title = std::move(text);
  return *this;
}

RawFinding& RawFinding::explained(Message text) {
  explanation = std::move(text);
  return *this;
}

RawFinding& RawFinding::because(Message text, const Origin& origin) {
  return because(std::move(text), origin.source, origin.line);
}

RawFinding& RawFinding::because(Message text, std::string source, int line) {
  evidence.push_back({std::move(text), std::move(source), line});
  return *this;
}

RawFinding& RawFinding::fix(Remedy remedy) {
  remedies.push_back(std::move(remedy));
  return *this;
}

RawFinding& RawFinding::fix(Message text, Action action) { return fix(Remedy{std::move(text), std::move(action)}); }

RawFinding& RawFinding::likely(Strings other_causes) {
  confidence = Confidence::likely;
  alternatives = std::move(other_causes);
  return *this;
}

Outcome& Outcome::operator+=(const Outcome& other) {
  findings.insert(findings.end(), other.findings.begin(), other.findings.end());
  undecided_reasons.insert(undecided_reasons.end(), other.undecided_reasons.begin(), other.undecided_reasons.end());
  confirmations.insert(confirmations.end(), other.confirmations.begin(), other.confirmations.end());
  conclusive = passed && other.passed ? conclusive && other.conclusive : conclusive || other.conclusive;
  passed = passed || other.passed;
  unlikely = unlikely || other.unlikely;
  return *this;
}

Outcome pass() {
  Outcome outcome;
  outcome.passed = true;
  return outcome;
}

Outcome undecided(Message reason) {
  Outcome outcome;
  outcome.undecided_reasons.push_back({std::move(reason)});
  return outcome;
}

Message why_absent(const Origin& missing) {
  if (missing.source.empty()) return say("absence.no-evidence");
  const std::string source = missing.detail.empty() ? missing.source : cat(missing.source, " (", missing.detail, ")");
  return say("absence." + name_of(missing.absence)).with("source", source);
}

Outcome undecided(const Origin& missing) {
  Outcome outcome;
  outcome.undecided_reasons.push_back({why_absent(missing), missing});
  return outcome;
}

Outcome undecided_if_unreadable(const Origin& fact) { return is_unreadable(fact) ? undecided(fact) : not_applicable(); }

}  // namespace gpudoctor
