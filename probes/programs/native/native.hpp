// Programs that are executables, libraries or folders of them.
#pragma once

#include "probes/programs/back_ends.hpp"
#include "probes/programs/programs.hpp"

namespace gpudoctor {

// On the PATH; in an image, in the usual folders.
std::optional<std::string> find_command(const Host& host, const std::string& name);

// An executable as the loader leaves it, before it runs.
class StartedProgram {
 public:
  // With `searched_first`, as under a launcher that puts those folders on the loader's path.
  StartedProgram(const Host& machine, const std::string& path, const Strings& searched_first = {});
  StartedProgram(const StartedProgram&) = delete;
  StartedProgram& operator=(const StartedProgram&) = delete;

  const Host host;
  const Site site;
  const LibraryIndex index;
  Inspection loaded;
  std::shared_ptr<const Module> executable;  // null if it cannot be loaded
};

// Each fills in what it can of a program whose name and path are set.
void read_any_program(const Host& host, InstalledProgram& program);
void read_folder(const Host& host, InstalledProgram& program);
void read_ffmpeg(const Host& host, InstalledProgram& program);
void read_koboldcpp(const Host& host, InstalledProgram& program);
void read_ollama(const Host& shell, InstalledProgram& program);
// An application in Python that computes with torch.
void read_web_ui(const Host& host, InstalledProgram& program);

// The executable of Ollama's service, or that of its installer on Windows.
std::optional<std::string> installed_ollama(const Host& host);
// Whether systemd starts it, and not a shell.
bool is_service(const Host& host, const NamedProgram& named);

}  // namespace gpudoctor
