// Writes an action as one line for the machine's shell: sh, or PowerShell on Windows.
#pragma once

#include "actions/action.hpp"
#include "resolve/system.hpp"

namespace gpudoctor {

Fix render_fix(const System& facts, const Action& action, std::string text = {});

// Always in quotes, and with backslashes.
std::string powershell_path(std::string_view path);

}  // namespace gpudoctor
