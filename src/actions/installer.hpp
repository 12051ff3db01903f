// Commands for this environment's own installer, quoted for sh, or for PowerShell on Windows.
#pragma once

#include "knowledge/frameworks.hpp"
#include "resolve/system.hpp"

namespace gpudoctor {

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

  // Sets `index` or `links` for a build that PyPI lacks.
  void take_from(const Build& build) { (build.uses_system_rocm() ? links : index) = build.index; }
};

// Whether install_command() will use `installation.conda`.
bool goes_through_conda(const System& facts, const Installation& installation);

// One line. It keeps the user's mirror, and under an externally managed Python it makes a venv first.
std::string install_command(const System& facts, const Installation& installation);

// One word for this machine's shell.
std::string quote_for_shell(const System& facts, std::string_view word);
// The same for a command's first word.
std::string program_for_shell(const System& facts, std::string_view program);
// Always in quotes, as the right side of an assignment must be. A path also gets backslashes.
std::string powershell_string(std::string_view word);
std::string powershell_path(std::string_view path);

}  // namespace gpudoctor
