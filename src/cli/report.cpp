#include <algorithm>

#include "cli/check_options.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/ticket.hpp"
#include "render/document.hpp"
#include "report/redact.hpp"
#include "report/schema.hpp"

namespace gpudoctor {
namespace {

// An issue's text has room for less than a file has. Placeholders and findings take some of it.
std::size_t room_for_each_log(const Report& report, const Output& output, std::size_t count) {
  constexpr std::size_t reserve = 6000;
  constexpr std::size_t least = 2000;
  if (output.format != "markdown" || count == 0) return attachment_limit;
  const std::size_t used = render(report, "markdown", output.style).size() + reserve;
  return std::max(least, (markdown_limit - std::min(used, markdown_limit)) * 4 / 5 / count);
}

class ReportCommand : public Command {
 public:
  std::string name() const override { return "report"; }
  std::string summary() const override { return "Check this machine, and write a redacted report for a public ticket"; }

  std::vector<Option> options() override {
    std::vector<Option> all = check_options_.options();
    all.push_back({"--attach", "LOG", "Include a log, redacted too; repeatable", &logs_});
    all.push_back({"--no-redact", "", "Keep names, addresses and tokens", &no_redact_});
    all.push_back({"--schema", "", "Print the JSON Schema of a report instead", &schema_});
    return all;
  }

  int run(const Output& output) override {
    if (schema_) {
      refuse_to_overwrite(logs_, output);
      write_result(report_schema(), output);
      return exit_status::healthy;
    }
    const Language language = output.style.language;
    const std::vector<Excerpt> logs = read_inputs(logs_, output);
    Report report = check_options_.run(name(), language);
    const std::size_t room = room_for_each_log(report, output, logs.size());
    Strings left_out;
    for (const Excerpt& log : logs) {
      report.attachments.push_back(attachment_of(log, judge_logs({log}, language), room));
      if (report.attachments.back().shortened) append(left_out, texts_of({log}));
    }
    const Judge judge = judge_in(language);
    report.notes.clear();
    report = judge(std::move(report));

    // A ticket is whole, whatever -q says.
    Output ticket = output;
    ticket.style.quiet = false;
    ticket.style.verbose = output.style.verbose || ticket.format == "text";
    emit_as_it_is(no_redact_ ? report : redact(report, judge, language, left_out), ticket);
    return exit_status::healthy;
  }

 private:
  CheckOptions check_options_;
  Strings logs_;
  bool no_redact_ = false;
  bool schema_ = false;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace gpudoctor
