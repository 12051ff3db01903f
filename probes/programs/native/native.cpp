// Finds the native programs, and has each one read.
#include "probes/programs/native/native.hpp"

#include "base/error.hpp"

namespace gpudoctor {
namespace {

std::optional<std::string> find_application(const Host& host, const Application& known, const Python& python) {
  if (auto installed = known.name == "ollama" ? installed_ollama(host) : std::nullopt) return installed;
  for (const std::string& command : known.commands) {
    if (auto path = find_command(host, command)) return path;
    std::string own = cat(python.prefix.value_or(""), "/bin/", command);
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

// Those that a script imports; for a folder, all of its own environment.
Strings programs_of_project(const Host& host, const NamedProgram& named, const Facts& facts) {
  static const Pattern import(R"((?m)^\s*(?:import|from)\s+(\w+))");
  Strings used;
  if (!host.is_directory(named.target)) {
    const std::string source = host.read(named.target).value_or("");
    for (const std::string_view module : import.capture_all(source)) {
      const std::string name =
          gpu_package(module) ? std::string(module) : program_of_distribution(normalised_name(module));
      if (gpu_package(name) || find_by(facts.programs, &InstalledProgram::name, name)) add_once(used, name);
    }
    return used;
  }
  for (const Framework& framework : named.interpreter ? facts.frameworks : std::vector<Framework>{})
    used.push_back(framework.name);
  for (const InstalledProgram& program : named.interpreter ? facts.programs : std::vector<InstalledProgram>{}) {
    if (program.kind == ProgramKind::python && application(program.name) && !program.builds.empty())
      used.push_back(program.name);
  }
  return used;
}

// llama.cpp takes its options from variables too.
void read_llama_cpp(const Host& host, InstalledProgram& program) {
  read_any_program(host, program);
  for (const auto& [name, value] : {std::pair{"LLAMA_ARG_N_GPU_LAYERS", "0"}, {"LLAMA_ARG_DEVICE", "none"}}) {
    for (Framework& build : program.builds) {
      if (host.variable(name) == value && build.backend != Backend::cpu) build.off_until = Setting{name};
    }
  }
}

// With no row here, a known program needs only what any other does.
const std::map<std::string, void (*)(const Host&, InstalledProgram&)> readers = {
    {"ollama", read_ollama}, {"llama.cpp", read_llama_cpp}, {"koboldcpp", read_koboldcpp},
    {"ffmpeg", read_ffmpeg}, {"comfyui", read_web_ui},      {"stable-diffusion-webui", read_web_ui}};

InstalledProgram read_program(const Host& host, const NamedProgram& named, const std::string& path,
                              const Facts& facts) {
  InstalledProgram program{.name = named.known ? named.known->name : base_name(path), .path = path};
  program.kind = named.kind == ProgramKind::folder ? ProgramKind::folder : ProgramKind::native;
  if (program.kind == ProgramKind::folder && !named.known) {
    program.uses = programs_of_project(host, named, facts);
    if (program.uses.empty() && !host.is_directory(path))
      program.unread = path + ": it imports no GPU package directly";
    if (!program.uses.empty() || program.unread) return program;
  }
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
    InstalledProgram program = read_program(host, one, *path, facts);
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
      facts.programs.push_back(read_program(host, {.known = &known}, *path, facts));
  }
  for (const std::string& name : gpu_commands()) {
    const auto path = find_by(facts.programs, &InstalledProgram::name, name) ? std::nullopt : find_command(host, name);
    if (path) facts.programs.push_back({.name = name, .path = *path});
  }
}

}  // namespace gpudoctor
