#include "actions/installer.hpp"

#include "actions/system.hpp"

namespace gpudoctor {
namespace {

constexpr std::string_view new_environment = "gpu-venv";

bool uses_powershell(const System& facts) { return facts.system.os.family.is("windows"); }

std::string powershell_quote(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:\\";
  return !word.empty() && word.find_first_not_of(plain) == std::string_view::npos ? std::string(word)
                                                                                  : powershell_string(word);
}

std::string shell_line(const System& facts, const Strings& arguments, const Strings& more = {}) {
  Strings quoted;
  for (const std::string& argument : arguments) quoted.push_back(quote_for_shell(facts, argument));
  for (const std::string& argument : more) quoted.push_back(quote_for_shell(facts, argument));
  quoted.front() = program_for_shell(facts, arguments.front());
  return join(quoted, " ");
}

// Windows PowerShell 5 has no &&.
std::string in_sequence(const System& facts, const Strings& steps) {
  return join(steps, uses_powershell(facts) ? "; " : " && ");
}

std::string name_in(std::string_view requirement) {
  return normalised_name(requirement.substr(0, requirement.find_first_of("[=<>!~ ")));
}

std::string conda_name(const std::string& name) { return name == "torch" ? "pytorch" : name; }

const Distribution* installed_as(const System& facts, const std::string& name) {
  const Distribution* found = find_distribution(facts.python, name);
  return found ? found : find_distribution(facts.python, conda_name(name));
}

std::string interpreter(const System& facts) { return facts.python.executable.value_or("python"); }

Strings conda_call(const System& facts, const std::string& verb) {
  const Fact<std::string> mamba = variable(facts, "MAMBA_EXE");
  const bool only_mamba = mamba && !variable(facts, "CONDA_EXE");
  Strings call = {only_mamba ? *mamba : "conda", verb, "-y"};
  if (facts.python.prefix) call.insert(call.end(), {"-p", *facts.python.prefix});
  return call;
}

Strings pip_call(const System& facts, const std::string& python, const std::string& verb) {
  if (facts.python.installer.is(Installer::uv)) return {"uv", "pip", verb, "--python", python};
  Strings call = {python, "-m", "pip", verb};
  if (verb == "uninstall") call.emplace_back("-y");
  return call;
}

// Each package goes by the installer that brought it.
Strings removal_steps(const System& facts, const Strings& names, bool conda_replaces_its_own) {
  const bool list_is_whole = facts.known.all_packages && facts.python.distributions.is_settled();
  const bool no_python = facts.known.all_packages && !facts.python.executable;
  Strings by_pip;
  Strings by_conda;
  for (const std::string& name : names) {
    const Distribution* found = installed_as(facts, name);
    if (found && found->installer == Installer::conda) {
      add_once(by_conda, conda_name(name));
    } else if (found || !(list_is_whole || no_python || conda_replaces_its_own)) {
      add_once(by_pip, name);
    }
  }
  Strings steps;
  if (!by_pip.empty()) steps.push_back(shell_line(facts, pip_call(facts, interpreter(facts), "uninstall"), by_pip));
  if (!by_conda.empty() && !conda_replaces_its_own) {
    by_conda.insert(by_conda.begin(), "--force");
    steps.push_back(shell_line(facts, conda_call(facts, "remove"), by_conda));
  }
  return steps;
}

// Its credentials were taken out, or its host was redacted.
bool is_private(const std::string& mirror) { return mirror.find_first_of("@*<") != std::string::npos; }

// A private mirror is named by the user's own variable. One in pip.conf needs no naming.
std::string mirror_from_variable(const System& facts) {
  const Fact<std::string>& mirror = facts.python.index_url;
  if (!mirror || !is_private(*mirror) || !has({"PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"}, mirror.source))
    return {};
  return cat(" --index-url \"$", uses_powershell(facts) ? "env:" : "", mirror.source, '"');
}

Strings index_arguments(const System& facts, const Installation& installation) {
  const Fact<std::string>& mirror = facts.python.index_url;
  Strings arguments;
  if (mirror && !is_private(*mirror)) arguments = {"--index-url", *mirror};
  if (!installation.index.empty()) {
    arguments.insert(arguments.end(), {mirror ? "--extra-index-url" : "--index-url", installation.index});
  }
  if (!installation.links.empty()) arguments.insert(arguments.end(), {"--find-links", installation.links});
  return arguments;
}

std::string pip_install_step(const System& facts, const std::string& python, const Installation& installation) {
  Strings call = pip_call(facts, python, "install");
  if (installation.reinstall) call.emplace_back("--force-reinstall");
  if (installation.no_dependencies) call.emplace_back("--no-deps");
  call.insert(call.end(), installation.install.begin(), installation.install.end());
  return shell_line(facts, call, index_arguments(facts, installation)) + mirror_from_variable(facts);
}

std::string conda_install_step(const System& facts, const Installation& installation) {
  Strings call = conda_call(facts, "install");
  call.insert(call.end(), {"-c", "conda-forge"});
  if (installation.reinstall) call.emplace_back("--force-reinstall");
  std::string step = shell_line(facts, call, installation.conda);
  if (installation.conda_cuda.empty() || facts.nvidia.cuda.version || !facts.known.files) return step;
  return uses_powershell(facts) ? cat("$env:CONDA_OVERRIDE_CUDA='", installation.conda_cuda, "'; ", step)
                                : cat("CONDA_OVERRIDE_CUDA=", installation.conda_cuda, ' ', step);
}

Strings steps_in_new_environment(const System& facts, Installation installation) {
  const std::string folder(new_environment);
  const Strings create = facts.python.installer.is(Installer::uv)
                             ? Strings{"uv", "venv", "--python", interpreter(facts), folder}
                             : Strings{interpreter(facts), "-m", "venv", folder};
  const std::string python = folder + (uses_powershell(facts) ? "\\Scripts\\python.exe" : "/bin/python");
  installation.reinstall = installation.no_dependencies = false;
  Strings steps = {shell_line(facts, create), pip_install_step(facts, python, installation)};
  if (facts.python.has_ensurepip.is(false) && !facts.python.installer.is(Installer::uv)) {
    const std::string minor = Version(facts.python.version.value_or("3")).first(2).text();
    const std::string ensurepip = install_packages(facts, {{Distro::debian, cat("-y python", minor, "-venv")}});
    if (!ensurepip.empty()) steps.insert(steps.begin(), ensurepip);
  }
  return steps;
}

}  // namespace

std::string powershell_string(std::string_view word) {
  std::string text(word);
  // PowerShell takes the typographic quotes for plain ones.
  for (const std::string_view mark : {"'", "‘", "’", "‚", "‛"}) text = replace_all(text, mark, cat(mark, mark));
  return cat('\'', text, '\'');
}

std::string program_for_shell(const System& facts, std::string_view program) {
  const std::string word = quote_for_shell(facts, program);
  return uses_powershell(facts) && word != program ? "& " + word : word;
}

std::string powershell_path(std::string_view path) { return powershell_string(replace_all(path, "/", "\\")); }

std::string quote_for_shell(const System& facts, std::string_view word) {
  return uses_powershell(facts) ? powershell_quote(word) : shell_quote(word);
}

bool goes_through_conda(const System& facts, const Installation& installation) {
  if (installation.conda.empty()) return false;
  Strings names = installation.remove;
  if (!installation.install.empty()) names.insert(names.begin(), name_in(installation.install.front()));
  for (const std::string& name : names) {
    if (const Distribution* found = installed_as(facts, name)) return found->installer == Installer::conda;
  }
  return facts.python.installer.is(Installer::conda);
}

std::string install_command(const System& facts, const Installation& installation) {
  const bool conda = goes_through_conda(facts, installation);
  if (facts.python.externally_managed.is(true) && !conda && !installation.install.empty()) {
    return in_sequence(facts, steps_in_new_environment(facts, installation));
  }
  Strings steps = removal_steps(facts, installation.remove, conda);
  if (conda) {
    steps.push_back(conda_install_step(facts, installation));
  } else if (!installation.install.empty()) {
    steps.push_back(pip_install_step(facts, interpreter(facts), installation));
  }
  return in_sequence(facts, steps);
}

}  // namespace gpudoctor
