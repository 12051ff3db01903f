#include "base/resources.hpp"
#include "cli/manual/manual.hpp"

namespace gpudoctor {
namespace {

std::string roff(std::string_view text) {
  const std::string escaped = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  return (text.starts_with('.') || text.starts_with('\'') ? "\\&" : "") + escaped;
}

std::string roff_options(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    const std::string value = option.choices.empty() ? option.value_name : join(option.choices, "|");
    Strings head;
    if (!option.is_positional()) head.push_back(cat("\\fB", roff(replace_all(option.names, ",", ", ")), "\\fR"));
    if (!value.empty()) head.push_back(cat("\\fI", roff(value), "\\fR"));
    text += cat(".TP\n", join(head, " "), '\n', roff(option.help), ".\n");
  }
  return text;
}

}  // namespace

std::string manual_page(const Syntax& program, const std::vector<Syntax>& commands) {
  std::string sections;
  for (const Syntax& command : commands) {
    sections += cat(".SS ", command.name, '\n', roff(command.summary), ".\n", roff_options(command.options));
  }
  std::string page = replace_all(resource("src/cli/manual/page.txt"), "@COMMANDS@\n", sections);
  page = replace_all(page, "@OPTIONS@\n", roff_options(program.options));
  return replace_all(page, "@VERSION@", GPUDOCTOR_VERSION);
}

}  // namespace gpudoctor
