// Ollama tries each folder of back ends beside its executable (ollama/ollama:discover/runner.go and ml/path.go).
#include "knowledge/gpu_code.hpp"
#include "probes/programs/native/native.hpp"
#include "probes/programs/native/ollama_server.hpp"
#include "probes/programs/native/systemd.hpp"
#include "probes/system/amd/amd.hpp"

namespace gpudoctor {
namespace {

constexpr const char* ollama_unit = "ollama.service";

// The command may start with a wrapper, such as env or numactl.
std::optional<std::string> executable_of(const Host& host, const Unit& unit) {
  const auto* word = find_where(unit.command, [&](const std::string& one) {
    return base_name(one) == "ollama" && host.is_file(one) && is_absolute(one);
  });
  return word ? std::optional(*word) : std::nullopt;
}

std::optional<Unit> unit_that_runs(const Host& host, const std::string& path,
                                   const std::optional<OllamaProcess>& process) {
  auto unit = process && !process->in_service ? std::nullopt : read_unit(host, ollama_unit);
  const auto own = unit ? executable_of(host, *unit) : std::nullopt;
  return own && host.resolved(*own) != host.resolved(path) ? std::nullopt : unit;
}

// The linker puts the version among the constants, with nothing to mark it.
std::string version_in(const Host& host, const Module& executable) {
  static const Pattern number(R"([^\w./ @-](0\.\d\d?\.\d\d?(?:-rc\d+)?)\x00)");
  Strings found = constants_of(host, executable, number);
  std::erase(found, "0.0.0");
  return found.size() == 1 ? found.front() : "";
}

std::string library_folder(const Host& host, const std::string& executable) {
  const std::string beside = dir_name(executable) + "/lib/ollama";
  const std::string above = dir_name(dir_name(executable)) + "/lib/ollama";
  const bool prefers_beside = executable.ends_with(".exe") && host.is_directory(beside);
  return host.is_directory(above) && !prefers_beside ? above : beside;
}

// Before 0.5.8 each back end was a program of its own.
Strings back_end_files(const Host& host, const std::string& libraries) {
  Strings files = host.glob_each({"*/*ggml-*", "*ggml-*"}, libraries);
  std::erase_if(files, [](const std::string& path) {
    return !backend_behind(base_name(path)) || !(path.ends_with(".so") || path.ends_with(".dll"));
  });
  append(files,
         host.glob_each({"runners/cuda*/ollama_llama_server*", "runners/rocm*/ollama_llama_server*"}, libraries));
  const auto is_for_jetson = [](const std::string& path) { return contains(path, "cuda_jetpack"); };
  if (!host.exists("/etc/nv_tegra_release")) std::erase_if(files, is_for_jetson);
  return files;
}

// One that this user may not list, or that the service's user may be kept from.
std::optional<std::string> closed_folder(const Host& host, const std::string& libraries,
                                         const std::optional<Service>& service) {
  const bool runs_as_another = service && !service->account.empty();
  Strings folders = host.glob("*", libraries);
  folders.push_back(libraries);
  for (const std::string& folder : folders) {
    const auto file = host.info(folder);
    if (file && file->kind != FileKind::directory) continue;
    const bool is_private =
        file && (file->mode & 055) == 0 && file->owner != host.info("/usr/share/ollama").value_or({.owner = ~0U}).owner;
    if (host.list(folder).absence == Absence::no_permission || (runs_as_another && is_private)) return folder;
  }
  return {};
}

bool is_true(const std::string& value) { return !has({"0", "f", "false"}, lower(trim(value))); }

std::optional<Setting> switch_for(const Host& host, const std::string& libraries, const std::string& file,
                                  Backend backend) {
  const auto only = host.nonempty_variable("OLLAMA_LLM_LIBRARY");
  if (only && !only->starts_with("mlx_") && *only != base_name(dir_name(file))) return Setting{"OLLAMA_LLM_LIBRARY"};
  if (backend != Backend::vulkan) return {};
  // It is on by default from 0.30, which also brought llama-server.
  const auto chosen = host.nonempty_variable("OLLAMA_VULKAN");
  const bool is_on = chosen ? is_true(*chosen) : !host.glob("llama-server*", libraries).empty();
  return is_on ? std::nullopt : std::optional(Setting{"OLLAMA_VULKAN", "1"});
}

Framework read_back_end(const Host& host, const std::string& executable, const std::string& libraries,
                        const std::string& file) {
  const std::string folder = dir_name(file);
  const std::string variant = base_name(folder);
  Strings searched = {libraries, folder};
  // The old runners keep their libraries in cuda_v12, and lie in runners/cuda_v12_avx.
  if (contains(file, "/runners/")) searched.push_back(path_in(libraries, variant.substr(0, variant.find("_avx"))));
  const Strings servers = host.glob_each({"llama-server", "llama-server.exe"}, libraries);
  StartedProgram started(host, servers.empty() ? executable : servers.front(), searched);
  const Backend backend =
      backend_behind(base_name(file)).value_or(contains(variant, "rocm") ? Backend::rocm : Backend::cuda);
  Framework& framework = started.loaded.framework;
  framework.source = file;
  framework.off_until = switch_for(host, libraries, file, backend);
  started.loaded.load_file(file, NeededFor::gpu, started.executable);
  Framework build = finish_build(started.loaded, backend, started.index);
  if (!build.runtime_version && variant.starts_with("cuda_v"))
    build.runtime_version = Version(variant.substr(6)).text();
  const Strings served = backend == Backend::rocm ? rocblas_targets(host, folder) : Strings{};
  if (served.empty()) return build;
  // Ollama drops a card that its rocBLAS has no file for.
  std::erase_if(build.architectures,
                [&](const std::string& target) { return code_fit(served, target) == CodeFit::no_code; });
  if (build.architectures.empty()) build.architectures = served;
  build.compiles_kernels = false;
  return build;
}

}  // namespace

std::optional<std::string> installed_ollama(const Host& host) {
  if (const auto unit = read_unit(host, ollama_unit)) return executable_of(host, *unit);
  std::string path = portable_path(host.variable("LOCALAPPDATA").value_or("")) + "/Programs/Ollama/ollama.exe";
  return host.is_file(path) ? std::optional(std::move(path)) : std::nullopt;
}

bool is_service(const Host& host, const NamedProgram& named) {
  if (!named.known || named.known->name != "ollama") return false;
  auto path = contains(named.target, "/") ? named.target : installed_ollama(host);
  if (!path) path = find_command(host, named.target);
  return path && unit_that_runs(host, *path, find_ollama_process(host, *path));
}

void read_ollama(const Host& shell, InstalledProgram& program) {
  const std::string executable = shell.resolved(program.path);
  const auto process = find_ollama_process(shell, executable);
  const auto unit = unit_that_runs(shell, executable, process);
  Fact<Environment> environment;
  if (unit) program.service = unit->service;
  if (unit) environment = unit->environment;
  if (!unit && process && !process->environment.empty())
    environment = {process->environment, cat("/proc/", process->pid, "/environ")};
  const Host host = unit || environment ? shell.with_environment(environment.value_or({})) : shell;
  program.variables = environment.transform([&](const Environment&) { return variables_of_concern(host); });
  program.server = read_ollama_server(shell, process, program.service);

  const StartedProgram started(host, executable);
  const std::string libraries = library_folder(host, executable);
  // A snap's command is a link to snap itself. Releases before 0.3.7 unpack their back ends when they start.
  constexpr std::int64_t largest_without_back_ends = 200 << 20;
  const bool is_packed =
      !host.is_directory(libraries) && host.info(executable).value_or({}).size > largest_without_back_ends;
  if (!started.executable || !contains(lower(base_name(executable)), "ollama") || is_packed) {
    program.unread = program.path + ": its back ends are not where Ollama keeps them";
    return;
  }
  if (const auto closed = closed_folder(host, libraries, program.service)) {
    program.unread = *closed + ": not everyone may read it";
    return;
  }
  if (program.version.empty()) program.version = version_in(host, *started.executable);
  Builds builds;
  for (const std::string& file : back_end_files(host, libraries))
    builds.push_back(read_back_end(host, executable, libraries, file));
  if (builds.empty()) {
    builds.push_back(finish_build(started.loaded, Backend::cpu, started.index));
    builds.back().source = libraries;
  }
  // From 0.30 it runs each model in this program.
  if (Version(program.version) >= Version{0, 30} && !program.conda_prefix && host.is_directory(libraries) &&
      host.glob("llama-server*", libraries).empty()) {
    for (Framework& build : builds) build.damaged.push_back({libraries + "/llama-server", "no such file"});
  }
  set_builds(program, std::move(builds));
}

}  // namespace gpudoctor
