#pragma once

#include "cli/command.hpp"
#include "probes/collect.hpp"

namespace gpudoctor {

Option timeout_option(std::optional<double>& seconds);
Option python_option(std::optional<std::string>& interpreter);

// Looking at a machine and judging it, with the options that steer this.
struct CheckOptions {
  ProbeOptions probe_options;
  std::optional<std::string> root;
  bool no_kernels = false;
  Strings ignored;

  // --python, --program, --no-kernels, --deep, --timeout and --root.
  std::vector<Option> options();
  Facts collect_facts() const;
  Report run(const std::string& command, Language language) const;
};

}  // namespace gpudoctor
