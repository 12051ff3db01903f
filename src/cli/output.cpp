#include "cli/output.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/json.hpp"
#include "probes/host/host.hpp"
#include "probes/host/input.hpp"
#include "render/document.hpp"
#include "render/prometheus.hpp"
#include "report/embed.hpp"

namespace gpudoctor {
namespace {

std::string render(const Report& report, const std::string& format, const Style& style) {
  if (format == "json") return write_json(report_type(), &report, Layout::indented) + '\n';
  if (format == "jsonl") return write_json(report_type(), &report, Layout::one_line) + '\n';
  if (format == "prometheus") return render_prometheus(report);
  // Only a report is made for posting, so only its pages carry the facts along.
  const bool carries_facts = report.command == "report";
  if (format == "markdown") {
    const std::string data = carries_facts ? embeddable(report, markdown_limit * 3 / 4) : "";
    return render_markdown(arrange(report, style), style, data);
  }
  if (format == "html") return render_html(arrange(report, style), style, carries_facts ? embeddable(report) : "");
  return render_text(arrange(report, style), style);
}

}  // namespace

Style style_for(const Output& output, Stream stream) {
  const Host host = Host::live();
  const bool terminal = !output.file && is_terminal(stream);
  const bool wants_color = host.variable("NO_COLOR").value_or("").empty() && host.variable("TERM") != "dumb";
  Style style = output.style;
  style.color = output.color == "always" || (output.color == "auto" && terminal && wants_color);
  if (terminal) style.width = std::clamp(terminal_width(stream).value_or(80) - 1, 40, 110);
  return style;
}

Strings format_names() { return {"text", "json", "markdown", "html", "jsonl", "prometheus"}; }

std::optional<std::string> format_for_file(const std::string& path) {
  static const std::map<std::string, std::string> formats = {{"json", "json"},   {"jsonl", "jsonl"},
                                                             {"md", "markdown"}, {"markdown", "markdown"},
                                                             {"html", "html"},   {"htm", "html"}};
  const auto found = contains(path, ".") ? formats.find(lower(split(path, '.').back())) : formats.end();
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

void refuse_to_overwrite(const Strings& inputs, const Output& output) {
  for (const std::string& input : inputs) {
    if (!output.file || !is_same_file(input, *output.file)) continue;
    throw InputError(cat("-o ", *output.file, " would overwrite ", input == "-" ? "the file on standard input" : input,
                         ", which is an input; choose another name"));
  }
}

void emit(const Report& report, const Output& output, Stream stream) {
  const std::string format = output.format.value_or(report.command == "report" ? "json" : "text");
  write_result(render(report, format, style_for(output, stream)), output, stream);
}

void write_result(std::string_view text, const Output& output, Stream stream) {
  if (output.file) {
    write_file(*output.file, text);
  } else {
    print(stream, text);
  }
}

}  // namespace gpudoctor
