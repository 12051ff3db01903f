#pragma once

#include "model/fields.hpp"

namespace gpudoctor {

enum class FixKind { manual, install, set_variable, run, inspect };
constexpr std::string_view enum_names(FixKind) { return "manual, install, set-variable, run, inspect"; }

struct Fix {
  std::string text;
  std::optional<std::string> command = {};
  FixKind kind = FixKind::manual;
  bool needs_root = false;  // to run the command; on Windows, an administrator
  bool needs_reboot = false;
  GPUDOCTOR_FIELDS(text, command, kind, needs_root, needs_reboot)
};

}  // namespace gpudoctor
