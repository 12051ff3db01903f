#include "actions/shell.hpp"

#include "actions/installer.hpp"
#include "actions/system.hpp"
#include "resolve/platform.hpp"

namespace gpudoctor {
namespace {

std::string powershell_string(std::string_view word) {
  std::string text(word);
  // PowerShell takes the typographic quotes for plain ones.
  for (const std::string_view mark : {"'", "‘", "’", "‚", "‛"}) text = replace_all(text, mark, cat(mark, mark));
  return cat('\'', text, '\'');
}

std::string powershell_quote(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:\\";
  return !word.empty() && word.find_first_not_of(plain) == std::string_view::npos ? std::string(word)
                                                                                  : powershell_string(word);
}

struct StepWriter {
  const System& facts;
  bool powershell;
  std::string_view sudo;

  std::string operator()(const Installation& packages) const {
    return render_fix(facts, installer_steps(facts, packages)).command.value_or("");
  }

  std::string operator()(const SystemPackages& packages) const {
    return cat(sudo, system_installer(facts), ' ', packages.names);
  }

  std::string operator()(const Variable& variable) const {
    if (!variable.value) return cat(powershell ? "Remove-Item Env:" : "unset ", variable.name);
    return powershell ? cat("$env:", variable.name, " = ", powershell_string(*variable.value))
                      : cat("export ", variable.name, '=', shell_quote(*variable.value));
  }

  std::string operator()(const SearchFirst& search) const {
    const auto& [name, folders] = search;
    return powershell ? cat("$env:", name, " = ", powershell_path(join(folders, ";") + ";"), " + $env:", name)
                      : cat("export ", name, '=', shell_quote(join(folders, ":")), "${", name, ":+:$", name, '}');
  }

  std::string operator()(const UseToolkit& toolkit) const {
    const auto& [folder, on_path] = toolkit;
    if (!powershell) {
      const std::string path = cat(" PATH=", shell_quote(folder + "/bin"), ":\"$PATH\"");
      return cat("export CUDA_HOME=", shell_quote(folder), on_path ? path : "");
    }
    if (!on_path) return "$env:CUDA_HOME = " + powershell_path(folder);
    return cat("$env:CUDA_HOME = $env:CUDA_PATH = ", powershell_path(folder),
               R"(; $env:PATH = "$env:CUDA_PATH\bin;$env:PATH")");
  }

  std::string operator()(const Invocation& process) const {
    Strings line;
    for (const std::string& word : process.arguments)
      line.push_back((powershell ? powershell_quote : shell_quote)(word));
    if (powershell && line.front() != process.arguments.front()) line.insert(line.begin(), "&");
    if (!process.last_from_variable.empty())
      line.push_back(cat(powershell ? "\"$env:" : "\"$", process.last_from_variable, '"'));
    if (const auto& set = process.environment) {
      line.insert(line.begin(), powershell ? cat("$env:", set->name, '=', powershell_string(*set->value), ';')
                                           : cat(set->name, '=', shell_quote(*set->value)));
    }
    return cat(sudo, join(line, " "));
  }

  std::string operator()(const ShellLine& line) const { return cat(sudo, line.text); }

  std::string operator()(const WriteFile& file) const {
    Strings quoted = lines(file.line);
    for (std::string& line : quoted) line = shell_quote(line);
    return cat(quoted.size() > 1 ? "printf '%s\\n' " : "echo ", join(quoted, " "), " | ", sudo,
               file.append ? "tee -a " : "tee ", shell_quote(file.path));
  }
};

}  // namespace

std::string powershell_path(std::string_view path) { return powershell_string(replace_all(path, "/", "\\")); }

Fix render_fix(const System& facts, const Action& action, std::string text) {
  const bool powershell = is_windows(facts);
  std::string line;
  bool needs_root = action.needs_root;
  std::string_view separator;
  for (const Step& step : action.steps) {
    line += separator;
    line += std::visit(StepWriter{facts, powershell, step.elevated && !powershell ? "sudo " : ""}, step.what);
    if (const auto* packages = std::get_if<Installation>(&step.what))
      needs_root = needs_root || installer_steps(facts, *packages).needs_root;
    const auto* process = std::get_if<Invocation>(&step.what);
    // Windows PowerShell 5 has no &&.
    separator = powershell || (process && process->may_fail) ? "; " : " && ";
  }
  if (line.empty()) return {.text = std::move(text), .needs_reboot = action.needs_reboot};
  return {std::move(text), line, action.kind, needs_root, action.needs_reboot};
}

}  // namespace gpudoctor
