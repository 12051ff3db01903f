// Actions on a systemd service, which takes nothing from a shell.
#pragma once

#include "actions/action.hpp"
#include "resolve/system.hpp"

namespace gpudoctor {

Action restart_service(const Service& service);
// Writes a drop-in with this line of the [Service] section, and restarts. A later one on the subject replaces it.
Action configure_service(const System& facts, const Service& service, const std::string& subject,
                         const std::string& line);
// The same change of a variable for a service. Nothing for a fix that changes none.
std::optional<Remedy> for_service(const System& facts, const InstalledProgram& program, const Remedy& remedy);

}  // namespace gpudoctor
