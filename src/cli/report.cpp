#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/output.hpp"
#include "probes/logs/logs.hpp"
#include "report/redact.hpp"
#include "report/schema.hpp"
#include "rules/rules.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t attachment_limit = std::size_t{256} << 10;
constexpr std::string_view attachment_gap = "[…]\n";

// The start, which has the versions, and the end, which has the error. A cut line could hide what a secret is.
std::string start_and_end_of(const std::string& text) {
  const std::size_t head = text.rfind('\n', attachment_limit / 4) + 1;
  const std::size_t from = text.size() - attachment_limit * 3 / 4;
  std::size_t tail = text.find('\n', from);
  if (tail >= text.size() - 1) tail = std::min(text.find(' ', from), text.size() - 1);
  return cat(text.substr(0, head), attachment_gap, text.substr(tail + 1));
}

Attachment attachment_from(const std::string& path) {
  const Excerpt excerpt = read_excerpt(path);
  Strings passages;
  for (const Excerpt::Passage& passage : excerpt.passages) passages.push_back(passage.text);
  // A progress bar ends its lines with CR alone.
  const std::string text =
      replace_all(replace_all(join(passages, cat('\n', attachment_gap)), "\r\n", "\n"), "\r", "\n");
  const bool too_long = text.size() > attachment_limit;
  Attachment attachment{base_name(excerpt.source), too_long ? start_and_end_of(text) : text,
                        too_long || passages.size() > 1};
  for (const Finding& finding : diagnose(facts_from({excerpt}), all_rules(), Language::en).findings) {
    if (!finding.caused_by && finding.severity != Severity::info) add_once(attachment.shows, finding.id);
  }
  return attachment;
}

class ReportCommand : public Command {
 public:
  std::string name() const override { return "report"; }
  std::string summary() const override { return "Check this machine, and write a redacted report for a public ticket"; }

  std::vector<Option> options() override {
    std::vector<Option> all = examination_.options();
    all.push_back({"--attach", "LOG", "Include a log, redacted too; repeatable", &logs_});
    all.push_back({"--no-redact", "", "Keep names, addresses and tokens", &no_redact_});
    all.push_back({"--schema", "", "Print the JSON Schema of a report instead", &schema_});
    return all;
  }

  int run(const Output& output) override {
    refuse_to_overwrite(logs_, output);
    if (schema_) {
      write_result(report_schema(), output);
      return exit_status::healthy;
    }
    std::vector<Attachment> attachments;
    for (const std::string& path : logs_) attachments.push_back(attachment_from(path));
    Report report = examination_.run(name(), output.style.language);
    report.attachments = std::move(attachments);

    // A ticket is whole, whatever -q says.
    Output ticket = output;
    ticket.style.quiet = false;
    ticket.style.verbose = output.style.verbose || ticket.format == "text";
    emit(no_redact_ ? report : redact(report, all_rules(), output.style.language), ticket);
    return exit_status::healthy;
  }

 private:
  Examination examination_;
  Strings logs_;
  bool no_redact_ = false;
  bool schema_ = false;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace gpudoctor
