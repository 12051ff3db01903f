// Fixes for DLLs. Commands are for PowerShell.
#pragma once

#include "rules/library/remedies.hpp"

namespace gpudoctor {

// For a DLL that is neither NVIDIA's nor the package's own.
std::optional<Remedy> supply_dll(const System& facts, const Program& framework, const NeededLibrary& library);
std::vector<Remedy> nvidias_installers(const Program& framework, const Libraries& libraries);
std::vector<Remedy> newer_msvc_runtime(const System& facts, const NeededLibrary& library);
Remedy search_other_dlls(const System& facts, const Libraries& libraries);
// For copies that Windows takes before it looks at PATH.
Remedy set_dlls_aside(const Libraries& libraries);

}  // namespace gpudoctor
