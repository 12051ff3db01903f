#include "report/redact.hpp"

#include <algorithm>

#include "report/redaction/scrubber.hpp"

namespace gpudoctor {
namespace {

// A diagnosis without its words.
Strings verdicts_of(const Report& report) {
  Strings verdicts = report.passed;
  verdicts.push_back(name_of(report.status));
  for (const Finding& finding : report.findings) {
    verdicts.push_back(
        cat(finding.id, name_of(finding.severity), name_of(finding.confidence), finding.caused_by.value_or("")));
  }
  for (const Undecided& doubt : report.undecided) verdicts.push_back('?' + doubt.id);
  return verdicts;
}

// Words that describe this machine: a host named after its card must not take the card's name along.
Strings descriptions_in(const Facts& facts) {
  Strings descriptions = facts.system.os.ids.value_or({});
  for (const Device& device : facts.devices) descriptions.push_back(device.model);
  return descriptions;
}

Report redact_within(const Report& original, Reach reach, const Judge& judge, const Strings& sources) {
  // The findings are worded afresh, and only the rest is scrubbed.
  Report kept{.facts = original.facts, .attachments = original.attachments};
  kept.redacted = scrub(texts_in(kept), sources, Scope::everything, reach, descriptions_in(kept.facts));
  kept.command = original.command;
  kept.ignored = original.ignored;
  kept.seconds = original.seconds;
  return judge(std::move(kept));
}

}  // namespace

Report redact(const Report& report, const Judge& judge, Language language, const Strings& sources) {
  // A name may also be a word that a rule looks for. It is then removed from fewer places.
  for (const Reach reach : {Reach::anywhere, Reach::words, Reach::folders, Reach::labelled}) {
    Report redacted = redact_within(report, reach, judge, sources);
    if (verdicts_of(redacted) == verdicts_of(report)) return redacted;
  }
  // No name is the reason, so none need stay.
  Report widest = redact_within(report, Reach::anywhere, judge, sources);
  if (widest.status != report.status && report.status != Status::ok && !widest.attachments.empty()) {
    // The line stays with the log, so that whoever judges it again sees that something is missing.
    widest.attachments.back().text += "\n[redaction removed a line that showed a failure]\n";
    widest.notes.clear();
    widest = judge(std::move(widest));
  }
  add_once(widest.notes, word(say("redaction.changed-findings"), language));
  return widest;
}

Report without_credentials(Report report, const Strings& sources) {
  scrub(texts_in(report), sources, Scope::credentials);
  return report;
}

std::string without_credentials(std::string text, const Strings& sources) {
  scrub({{&text}}, sources, Scope::credentials);
  return text;
}

std::string command_line(const Strings& arguments) {
  std::string line;
  for (const std::string& argument : arguments) {
    const std::string_view mark = !contains(argument, "\"") ? "\"" : !contains(argument, "'") ? "'" : "`";
    const std::size_t value = argument.starts_with('-') ? std::min(argument.find('='), argument.size() - 1) + 1 : 0;
    const bool is_plain = argument.find_first_of(" \t\"'", value) == std::string::npos;
    line += is_plain ? cat(argument, ' ') : cat(argument.substr(0, value), mark, argument.substr(value), mark, ' ');
  }
  return line;
}

}  // namespace gpudoctor
