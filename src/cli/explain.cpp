#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "engine/diagnose.hpp"
#include "probes/logs/logs.hpp"
#include "report/load.hpp"
#include "rules/rules.hpp"
#include "rules/symptoms/symptoms.hpp"

namespace gpudoctor {
namespace {

Report explain_logs(const std::vector<Excerpt>& logs, Language language) {
  Report report = diagnose(facts_from(logs), all_rules(), language);
  if (!report.primary) report.status = status_of_clean_log(report);
  for (const Message& remark : remarks_on_log(report)) report.notes.push_back(word(remark, language));
  return report;
}

// Today's rules judge the facts again, so an old ticket gains from what has been learned since.
Report explain_saved_report(const Excerpt& input, Language language) {
  Report saved;
  try {
    saved = load_report(input.passages.front().text);
  } catch (const InputError& error) {
    throw InputError(cat(input.source, ": ", error.what()));
  }
  Report report = diagnose(std::move(saved.facts), all_rules(), language, saved.ignored);
  if (!report.primary && report.facts.source == FactSource::log) report.status = status_of_clean_log(report);
  report.notes = std::move(saved.notes);
  report.attachments = std::move(saved.attachments);
  report.redacted = std::move(saved.redacted);
  return report;
}

class Explain : public Command {
 public:
  std::string name() const override { return "explain"; }
  std::string summary() const override { return "Diagnose a pasted log, or a saved report, from another machine"; }
  std::vector<Option> options() override {
    return {{"files", "FILE", "Logs from one machine, or a report; - is standard input", &files_}};
  }

  int run(const Output& output) override {
    if (files_.empty()) throw InputError("explain needs a file, or - to read standard input");
    refuse_to_overwrite(files_, output);
    std::vector<Excerpt> inputs;
    const auto is_report = [](const Excerpt& input) {
      return input.passages.size() == 1 && holds_report(input.passages.front().text);
    };
    for (const std::string& file : files_) {
      inputs.push_back(read_excerpt(file));
      if (files_.size() > 1 && is_report(inputs.back())) {
        throw InputError(cat(file, " is a saved report: explain it alone, or compare reports with diff or fleet"));
      }
    }
    const Language language = output.style.language;
    Report report =
        is_report(inputs.front()) ? explain_saved_report(inputs.front(), language) : explain_logs(inputs, language);
    report.command = name();
    emit(report, output);
    return exit_status_of(report);
  }

 private:
  Strings files_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace gpudoctor
