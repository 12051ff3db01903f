#include "actions/installer.hpp"

#include "actions/system.hpp"
#include "resolve/platform.hpp"

namespace gpudoctor {
namespace {

constexpr std::string_view new_environment = "gpu-venv";

Action installer_call(Strings arguments, const Strings& more = {}) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return run(arguments, FixKind::install);
}

std::string name_in(std::string_view requirement) {
  return normalised_name(requirement.substr(0, requirement.find_first_of("[=<>!~ ")));
}

std::string conda_name(const std::string& name) { return name == "torch" ? "pytorch" : name; }

const Distribution* installed_as(const System& facts, const std::string& name) {
  const Distribution* found = find_distribution(facts.python, name);
  return found ? found : find_distribution(facts.python, conda_name(name));
}

Strings conda_call(const System& facts, const std::string& verb, const std::optional<std::string>& prefix) {
  const Fact<std::string> mamba = variable(facts, "MAMBA_EXE");
  const bool only_mamba = mamba && !variable(facts, "CONDA_EXE");
  Strings call = {only_mamba ? *mamba : "conda", verb, "-y"};
  if (prefix) call.insert(call.end(), {"-p", *prefix});
  return call;
}

Strings pip_call(const System& facts, const std::string& python, const std::string& verb) {
  if (facts.python.installer.is(Installer::uv)) return {"uv", "pip", verb, "--python", python};
  Strings call = {python, "-m", "pip", verb};
  if (verb == "uninstall") call.emplace_back("-y");
  return call;
}

// Each package goes by the installer that brought it.
Action removal_steps(const System& facts, const Strings& names, bool conda_replaces_its_own) {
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
  Action steps;
  if (!by_pip.empty()) steps = installer_call(pip_call(facts, interpreter(facts), "uninstall"), by_pip);
  if (by_conda.empty() || conda_replaces_its_own) return steps;
  by_conda.insert(by_conda.begin(), "--force");
  return steps + installer_call(conda_call(facts, "remove", facts.python.prefix.value), by_conda);
}

// Its credentials were taken out, or its host was redacted.
bool is_private(const std::string& mirror) { return mirror.find_first_of("@*<") != std::string::npos; }

// A private mirror is named by the user's own variable. One in pip.conf needs no naming.
void add_indexes(Invocation& pip, const System& facts, const Installation& installation) {
  const Fact<std::string>& mirror = facts.python.index_url;
  Strings& call = pip.arguments;
  if (mirror && !is_private(*mirror)) call.insert(call.end(), {"--index-url", *mirror});
  if (!installation.index.empty())
    call.insert(call.end(), {mirror ? "--extra-index-url" : "--index-url", installation.index});
  if (!installation.links.empty()) call.insert(call.end(), {"--find-links", installation.links});
  if (mirror && is_private(*mirror) && has({"PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"}, mirror.source)) {
    call.emplace_back("--index-url");
    pip.last_from_variable = mirror.source;
  }
}

Action pip_install_step(const System& facts, const std::string& python, const Installation& installation) {
  Strings call = pip_call(facts, python, "install");
  if (installation.reinstall) call.emplace_back("--force-reinstall");
  if (installation.no_dependencies) call.emplace_back("--no-deps");
  if (installation.from_source)
    call.insert(call.end(), {"--no-cache-dir", "--no-binary", name_in(installation.install.front())});
  call.insert(call.end(), installation.install.begin(), installation.install.end());
  Invocation pip{call};
  add_indexes(pip, facts, installation);
  return {FixKind::install, {{pip}}};
}

Action conda_install_step(const System& facts, const Installation& installation) {
  Strings call = conda_call(facts, "install", facts.python.prefix.value);
  call.insert(call.end(), {"-c", "conda-forge"});
  if (installation.reinstall) call.emplace_back("--force-reinstall");
  call.insert(call.end(), installation.conda.begin(), installation.conda.end());
  Invocation conda{call};
  if (!installation.conda_cuda.empty() && !facts.nvidia.cuda.version && facts.known.files)
    conda.environment = {"CONDA_OVERRIDE_CUDA", installation.conda_cuda};
  return {FixKind::install, {{conda}}};
}

Action steps_in_new_environment(const System& facts, Installation installation) {
  const std::string folder(new_environment);
  const Strings create = facts.python.installer.is(Installer::uv)
                             ? Strings{"uv", "venv", "--python", interpreter(facts), folder}
                             : Strings{interpreter(facts), "-m", "venv", folder};
  const std::string python = folder + (is_windows(facts) ? "\\Scripts\\python.exe" : "/bin/python");
  installation.reinstall = installation.no_dependencies = false;
  Action ensurepip;
  if (facts.python.has_ensurepip.is(false) && !facts.python.installer.is(Installer::uv)) {
    const std::string minor = Version(facts.python.version.value_or("3")).first(2).text();
    ensurepip = install_packages(facts, {{Distro::debian, cat("-y python", minor, "-venv")}});
  }
  return ensurepip + installer_call(create) + pip_install_step(facts, python, installation);
}

}  // namespace

Action install_from_conda(const System& facts, const std::string& prefix, const Strings& specifications) {
  Strings call = conda_call(facts, "install", prefix);
  call.insert(call.end(), {"-c", "conda-forge"});
  return installer_call(call, specifications);
}

std::string interpreter(const System& facts) { return facts.python.executable.value_or("python"); }

bool goes_through_conda(const System& facts, const Installation& installation) {
  if (installation.conda.empty()) return false;
  Strings names = installation.remove;
  if (!installation.install.empty()) names.insert(names.begin(), name_in(installation.install.front()));
  for (const std::string& name : names) {
    if (const Distribution* found = installed_as(facts, name)) return found->installer == Installer::conda;
  }
  return facts.python.installer.is(Installer::conda);
}

Action installer_steps(const System& facts, const Installation& installation) {
  const bool conda = goes_through_conda(facts, installation);
  Action removal = removal_steps(facts, installation.remove, conda);
  if (conda) return removal + conda_install_step(facts, installation);
  if (installation.install.empty()) return removal;
  if (facts.python.externally_managed.is(true)) return steps_in_new_environment(facts, installation);
  return removal + pip_install_step(facts, interpreter(facts), installation);
}

}  // namespace gpudoctor
