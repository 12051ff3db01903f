// What a fix does, as data. A rule builds an action, and actions/shell.hpp writes it as a command.
#pragma once

#include <variant>

#include "knowledge/frameworks.hpp"
#include "model/message.hpp"
#include "model/report.hpp"

namespace gpudoctor {

// A change to the packages of the Python environment. actions/installer.hpp turns it into that installer's commands.
struct Installation {
  Strings install = {};    // pip's syntax: "torchvision==0.23.*", "jax[cuda12]==0.6.2"
  Strings remove = {};     // first; those that are known not to be installed are left out
  std::string index = {};  // for packages that PyPI lacks; the user's mirror serves the rest
  bool reinstall = false;  // even if this version is there
  bool no_dependencies = false;
  // The same in conda's syntax, from conda-forge. It is used when conda installed the packages concerned, or made the
  // environment and they are new. Without it, pip serves.
  Strings conda = {};
  std::string conda_cuda = {};  // the CUDA version to solve for, on a machine that has no driver to tell conda
  std::string links = {};       // a page of wheels, for packages that no index has
  bool from_source = false;     // compiled now, and not taken from a wheel or a cache

  // Sets `index` or `links` for a build that PyPI lacks.
  void take_from(const Build& build) { (build.uses_system_rocm() ? links : index) = build.index; }
};

// For the distribution's installer. The names are words of a shell, since some follow $(uname -r).
struct SystemPackages {
  std::string names;
};

struct Variable {
  std::string name;
  std::optional<std::string> value = {};  // without one, it is unset
};

// Puts folders first in a search path.
struct SearchFirst {
  std::string variable;
  Strings folders;
};

// Points builds at the CUDA toolkit in this folder.
struct UseToolkit {
  std::string folder;
  bool on_path = false;  // its programs are then found by name too
};

struct Invocation {
  Strings arguments;
  std::optional<Variable> environment = {};  // for this process
  std::string last_from_variable = {};       // holds one more argument, such as a secret
  bool may_fail = false;                     // the next step runs all the same
};

// For what only a shell can do, such as a pipe. Quote what comes from the user's machine.
struct ShellLine {
  std::string text;
};

// Writes a line or a few to a file.
struct WriteFile {
  std::string path;
  std::string line;
  bool append = false;
};

struct Step {
  std::variant<Installation, SystemPackages, Variable, SearchFirst, UseToolkit, Invocation, ShellLine, WriteFile> what;
  bool elevated = false;  // through sudo, on a system that has it
};

// Without steps it is manual: the text says what to do.
struct Action {
  FixKind kind = FixKind::manual;
  std::vector<Step> steps = {};
  bool needs_root = false;
  bool needs_reboot = false;

  explicit operator bool() const { return !steps.empty(); }
};

struct Remedy {
  Message text;
  Action action = {};
};

inline Action install(Installation packages) { return {FixKind::install, {{std::move(packages)}}}; }
inline Action set_variable(const std::string& name, const std::string& value) {
  return {FixKind::set_variable, {{Variable{name, value}}}};
}
inline Action unset_variable(const std::string& name) { return {FixKind::set_variable, {{Variable{name}}}}; }
inline Action search_first(const std::string& variable, const Strings& folders) {
  return {FixKind::set_variable, {{SearchFirst{variable, folders}}}};
}
inline Action use_toolkit(UseToolkit toolkit) { return {FixKind::set_variable, {{std::move(toolkit)}}}; }
inline Action run(const Strings& arguments, FixKind kind = FixKind::run) { return {kind, {{Invocation{arguments}}}}; }
// It changes nothing.
inline Action inspect(const Strings& arguments) { return run(arguments, FixKind::inspect); }
inline Action in_shell(FixKind kind, std::string line) { return {kind, {{ShellLine{std::move(line)}}}}; }
// A line from a table, which has its own sudo where it needs one.
Action as_written(FixKind kind, std::string line);
Action write_file(WriteFile file);
// Unsets it when no folder is left.
Action set_library_path(const Strings& folders);

Action as_root(Action action);
// It needs as much, where there is no sudo: in an image, or on Windows.
Action as_administrator(Action action);
Action then_reboot(Action action = {});
// One after the other. The whole is of the first one's kind.
Action operator+(Action first, const Action& second);

}  // namespace gpudoctor
