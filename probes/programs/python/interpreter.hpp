// Finds a Python installation, and what kind it is, from its files.
#pragma once

#include "base/version.hpp"
#include "model/python.hpp"
#include "os/host.hpp"

namespace gpudoctor {

struct Interpreter {
  std::string executable;
  std::string prefix;
  std::string base_prefix;  // of the installation that a venv was made from; else the prefix
  Fact<std::string> version;
  EnvironmentKind kind = EnvironmentKind::system;
  bool windows_layout = false;
  bool sees_base_packages = true;
  bool made_by_uv = false;
  std::string store_package = {};  // its name in the Microsoft Store, if it or its base comes from there
};

// Where a project keeps its environment, as patterns. The likeliest comes first.
Strings environment_folders();

// `path` is an interpreter, a wrapper such as a pyenv shim, or a folder that holds an environment.
std::optional<Interpreter> interpreter_at(const Host& host, const std::string& path);

// What `python`, else `python3`, runs; in an image, those in the usual places. The likeliest comes first.
std::vector<Interpreter> default_interpreters(const Host& host);
// The interpreter that this pip script installs for.
std::optional<Interpreter> interpreter_of_pip(const Host& host, const std::string& pip);

}  // namespace gpudoctor
