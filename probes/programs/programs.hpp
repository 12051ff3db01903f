#pragma once

#include "knowledge/applications.hpp"
#include "probes/collect.hpp"

namespace gpudoctor {

// What a name or a path of --program stands for.
struct NamedProgram {
  std::string typed;
  ProgramKind kind = ProgramKind::native;
  std::string target;  // a path; or the name of a package, or of a known program that is yet to be found
  const Application* known = nullptr;
  std::optional<std::string> interpreter = {};  // its own
  std::optional<std::string> script = {};       // a command of this name, which serves if no package has it
};
// A path that the user gave, from the current folder. An image has none.
std::string from_current_folder(const Host& host, const std::string& path);
// Why there is nothing to read at such a path.
std::string why_not_found(const Host& host, const Fact<FileInfo>& file);

// Throws an InputError for a path that leads nowhere.
std::vector<NamedProgram> identify_programs(const Host& host, const Strings& names);
// This machine without the shell's own GPU variables, if only services were named: those never see them.
Host without_shell_settings(const Host& host, const std::vector<NamedProgram>& named);

// Fills facts.python, facts.frameworks and facts.programs from files alone: no program's code runs.
// Throws an InputError when an interpreter or a program that was named is not there.
void probe_programs(const Host& host, ProbeOptions probe_options, std::vector<NamedProgram> named, Facts& facts);
// Its two halves. The first takes what it finds out of `named`.
void probe_python(const Host& own, const ProbeOptions& probe_options, std::vector<NamedProgram>& named, Facts& facts);
void probe_native(const Host& host, const ProbeOptions& probe_options, const std::vector<NamedProgram>& named,
                  Facts& facts);

// Imports each framework in a child of its own, side by side, and runs one operation on the GPU.
void try_frameworks(const Host& host, const Python& python, double deadline, std::vector<Framework>& frameworks);

}  // namespace gpudoctor
