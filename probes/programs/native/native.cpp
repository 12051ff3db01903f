// Finds the native programs, and has each one read.
#include "probes/programs/native/native.hpp"

#include "base/error.hpp"

namespace gpudoctor {
namespace {

// With no row here, a known program needs only what any other does.
const std::map<std::string, void (*)(const Host&, InstalledProgram&)> readers = {
    {"ollama", read_ollama},
    {"koboldcpp", read_koboldcpp},
    {"ffmpeg", read_ffmpeg},
    {"comfyui", read_web_ui},
    {"stable-diffusion-webui", read_web_ui}};

std::optional<std::string> find_application(const Host& host, const Application& known, const Python& python) {
  if (auto installed = known.name == "ollama" ? installed_ollama(host) : std::nullopt) return installed;
  for (const std::string& command : known.commands) {
    if (auto path = find_command(host, command)) return path;
    const std::string own = cat(python.prefix.value_or(""), "/bin/", command);
    if (python.kind.is(EnvironmentKind::conda) && host.is_file(own)) return own;
  }
  return {};
}

// conda-meta/llama.cpp-7880-cuda129_h0_0.json
void read_conda_record(const Host& host, InstalledProgram& program) {
  const std::string prefix = dir_name(dir_name(host.resolved(program.path)));
  for (const std::string& record : host.glob(cat("conda-meta/", program.name, "-*.json"), prefix)) {
    const Strings rest = split(base_name(record).substr(program.name.size() + 1), '-');
    if (rest.size() != 2) continue;
    program.version = rest.front();
    program.conda_prefix = prefix;
  }
}

InstalledProgram read_program(const Host& host, const NamedProgram& named, const std::string& path) {
  InstalledProgram program{.name = named.known ? named.known->name : base_name(path), .path = path};
  program.kind = named.kind == ProgramKind::folder ? ProgramKind::folder : ProgramKind::native;
  if (named.known) read_conda_record(host, program);
  const auto reader = named.known ? lookup(readers, program.name) : std::nullopt;
  reader.value_or(program.kind == ProgramKind::folder ? read_folder : read_any_program)(host, program);
  return program;
}

}  // namespace

std::optional<std::string> find_command(const Host& host, const std::string& name) {
  return host.is_live() ? host.which(name) : host.with_environment({{"PATH", "/usr/local/bin:/usr/bin"}}).which(name);
}

void probe_native(const Host& host, const ProbeOptions& probe_options, const std::vector<NamedProgram>& named,
                  Facts& facts) {
  for (const NamedProgram& one : named) {
    const auto path = one.kind == ProgramKind::python ? one.script
                      : contains(one.target, "/")     ? one.target
                                                      : find_application(host, *one.known, facts.python);
    if (!path && has(probe_options.programs, one.typed)) {
      const std::string python = facts.python.executable ? " and no package of " + *facts.python.executable : "";
      throw InputError(
          cat("--program ", one.typed, ": no command on the PATH", python, " has this name; give its path"));
    }
    if (!path || find_by(facts.programs, &InstalledProgram::path, *path)) continue;
    InstalledProgram program = read_program(host, one, *path);
    // Findings know a program by its name.
    if (find_by(facts.programs, &InstalledProgram::name, program.name) || gpu_package(program.name)) {
      program.name = *path;
      for (Framework& build : program.builds) build.name = *path;
    }
    add_once(facts.named_programs, program.name);
    facts.programs.push_back(std::move(program));
  }
  if (!probe_options.look_for_programs) return;
  for (const Application& known : applications()) {
    if (has_trait(known.name, ApplicationTrait::if_named) ||
        find_by(facts.programs, &InstalledProgram::name, known.name))
      continue;
    if (const auto path = find_application(host, known, facts.python))
      facts.programs.push_back(read_program(host, {.known = &known}, *path));
  }
  for (const std::string& name : gpu_commands()) {
    const auto path = find_by(facts.programs, &InstalledProgram::name, name) ? std::nullopt : find_command(host, name);
    if (path) facts.programs.push_back({.name = name, .path = *path});
  }
}

}  // namespace gpudoctor
