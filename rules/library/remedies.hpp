#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

using Libraries = std::vector<const NeededLibrary*>;

// Gets these libraries in the versions that the framework was built for. The best way comes first.
std::vector<Remedy> supply_libraries(const System& facts, const Program& framework, const Libraries& libraries);
// The same for any other program.
std::vector<Remedy> supply_to_program(const System& facts, const Program& program, const Libraries& libraries);
// Whether the framework requires a pip package for it, whatever extras were chosen.
bool is_required_from_pip(const System& facts, const Program& framework, const NeededLibrary& library);

// Puts the folder of each library's other copy first on the loader's path.
Remedy search_other_copies(const System& facts, const Libraries& libraries);
// Takes the folders that these libraries load from off the loader's path.
Remedy stop_searching(const System& facts, const Libraries& libraries);

// For a C or C++ library that is older than the framework needs.
Remedy newer_system_library(const System& facts, const Program& framework, const NeededLibrary& library);

}  // namespace gpudoctor
