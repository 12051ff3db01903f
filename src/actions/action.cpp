#include "actions/action.hpp"

namespace gpudoctor {

Action install(Installation packages) { return {FixKind::install, {{std::move(packages)}}}; }

Action set_variable(std::string name, std::string value) {
  return {FixKind::set_variable, {{Variable{std::move(name), std::move(value)}}}};
}

Action unset_variable(std::string name) { return {FixKind::set_variable, {{Variable{std::move(name)}}}}; }

Action set_library_path(const Strings& folders) {
  return folders.empty() ? unset_variable("LD_LIBRARY_PATH") : set_variable("LD_LIBRARY_PATH", join(folders, ":"));
}

Action search_first(std::string variable, Strings folders) {
  return {FixKind::set_variable, {{SearchFirst{std::move(variable), std::move(folders)}}}};
}

Action use_toolkit(UseToolkit toolkit) { return {FixKind::set_variable, {{std::move(toolkit)}}}; }

Action run(Strings arguments, FixKind kind) { return {kind, {{Invocation{std::move(arguments)}}}}; }

Action inspect(Strings arguments) { return run(std::move(arguments), FixKind::inspect); }

Action in_shell(FixKind kind, std::string line) { return {kind, {{ShellLine{std::move(line)}}}}; }

Action as_written(FixKind kind, std::string line) {
  const bool needs_root = has(words(line), "sudo");
  return {kind, {{ShellLine{std::move(line)}}}, needs_root};
}

Action write_file(WriteFile file) { return as_root({FixKind::run, {{std::move(file)}}}); }

Action as_root(Action action) {
  for (Step& step : action.steps) step.elevated = action.needs_root = true;
  return action;
}

Action as_administrator(Action action) {
  action.needs_root = true;
  return action;
}

Action then_reboot(Action action) {
  action.needs_reboot = true;
  return action;
}

Action operator+(Action first, const Action& second) {
  if (!first) first.kind = second.kind;
  first.steps.insert(first.steps.end(), second.steps.begin(), second.steps.end());
  first.needs_root = first.needs_root || second.needs_root;
  first.needs_reboot = first.needs_reboot || second.needs_reboot;
  return first;
}

}  // namespace gpudoctor
