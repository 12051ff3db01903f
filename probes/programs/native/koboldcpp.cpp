// KoboldCpp is a launcher in Python, which loads one of the libraries in its folder.
#include "probes/programs/native/native.hpp"
#include "probes/programs/python/metadata.hpp"

namespace gpudoctor {

void read_koboldcpp(const Host& host, InstalledProgram& program) {
  const std::string folder = host.is_directory(program.path) ? program.path : dir_name(host.resolved(program.path));
  Builds builds;
  std::optional<Framework> for_cpu;
  for (const std::string& pattern : application(program.name)->binaries) {
    for (const std::string& path : host.glob(pattern, folder)) {
      const StartedProgram started(host, path, {folder});
      append(builds, builds_in(started.loaded, started.index));
      if (!for_cpu) for_cpu = finish_build(started.loaded, Backend::cpu, started.index);
    }
  }
  if (!for_cpu) {
    program.unread = program.path + ": its libraries are packed inside; run it with --unpack FOLDER, and name that";
    return;
  }
  const std::string launcher = host.read(folder + "/koboldcpp.py").value_or("");
  program.version = assigned_text(launcher, "KcppVersion").value_or(program.version);
  set_builds(program, builds.empty() ? Builds{*for_cpu} : builds);
}

}  // namespace gpudoctor
