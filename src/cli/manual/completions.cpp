#include <map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/resources.hpp"
#include "cli/manual/manual.hpp"

namespace gpudoctor {
namespace {

bool takes_path(const Option& option) {
  return contains_any(option.value_name, {"FILE", "PATH", "DIR", "LOG", "CMD", "REPORT"});
}

Strings flags_of(const Syntax& command) {
  Strings flags;
  for (const Option& option : command.options) {
    if (!option.is_positional()) flags.push_back(replace_all(option.names, ",", " "));
  }
  return flags;
}

std::string bash_lines(const Syntax& command) {
  std::string text = cat("    ", command.name, ")\n      case $previous in\n");
  for (const Option& option : command.options) {
    if (option.is_positional() || option.is_flag()) continue;
    const std::string action = takes_path(option) ? "return" : cat("words='", join(option.choices, " "), "' value=1");
    text += cat("        ", replace_all(option.names, ",", " | "), ") ", action, " ;;\n");
  }
  return cat(text, "        *) words='", join(flags_of(command), " "), "' ;;\n      esac\n      ;;\n");
}

std::string zsh_lines(const Syntax& command) {
  std::string text = cat("    ", command.name, ") specs=(\n");
  for (const Option& option : command.options) {
    if (option.is_positional()) continue;
    const std::string help = replace_all(replace_all(option.help, "[", "\\["), "]", "\\]");
    const std::string values = !option.choices.empty() ? cat('(', join(option.choices, " "), ')')
                               : takes_path(option)    ? "_files"
                                                       : " ";
    const std::string value = option.is_flag() ? "" : cat(':', option.value_name, ':', values);
    for (const std::string& name : split(option.names, ',')) {
      text += cat("      ", shell_quote(cat('*', name, '[', help, ']', value)), '\n');
    }
  }
  return text + "    ) ;;\n";
}

std::string fish_lines(const Syntax& command) {
  std::string text = cat("complete -c gpudoctor -n __fish_use_subcommand -f -a ", command.name, " -d ",
                         shell_quote(command.summary), '\n');
  for (const Option& option : command.options) {
    if (option.is_positional()) continue;
    text += cat("complete -c gpudoctor -n '__gpudoctor_runs ", command.name, '\'');
    for (const std::string& name : split(option.names, ',')) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!option.is_flag()) text += takes_path(option) ? " -r" : cat(" -x -a '", join(option.choices, " "), '\'');
    text += cat(" -d ", shell_quote(option.help), '\n');
  }
  return text;
}

std::string powershell_lines(const Syntax& command) {
  std::string text = cat("    '", command.name, "' = '", join(flags_of(command), " "), "'\n");
  for (const Option& option : command.options) {
    if (option.choices.empty()) continue;
    text += cat("    '", command.name, ' ', split(option.names, ',').back(), "' = '", join(option.choices, " "), "'\n");
  }
  return text;
}

}  // namespace

std::string generate(std::string_view kind, const Syntax& program, const std::vector<Syntax>& commands) {
  if (kind == "man") return manual_page(program, commands);
  static const std::map<std::string_view, std::string (*)(const Syntax&)> shells{
      {"bash", bash_lines}, {"zsh", zsh_lines}, {"fish", fish_lines}, {"powershell", powershell_lines}};
  if (!shells.contains(kind)) throw InputError(cat(generate_flag, " takes one of man, bash, zsh, fish, powershell"));

  Strings names;
  std::string body;
  for (Syntax command : commands) {
    append(command.options, program.options);
    command.options.push_back({"-h,--help", "", "List the options", static_cast<bool*>(nullptr)});
    names.push_back(command.name);
    body += shells.at(kind)(command);
  }
  std::string script = replace_all(resource(cat("src/cli/manual/", kind, ".txt")), "@COMMANDS@\n", body);
  return replace_all(replace_all(script, "@NAMES@", join(names, " ")), "@DEFAULT@", names.front());
}

}  // namespace gpudoctor
