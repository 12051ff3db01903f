#include "probes/job/setting.hpp"

#include <algorithm>

#include "knowledge/applications.hpp"
#include "knowledge/packages.hpp"
#include "os/os.hpp"
#include "os/process.hpp"
#include "probes/collect.hpp"
#include "probes/job/drm.hpp"
#include "probes/job/nvml_feed.hpp"
#include "probes/programs/python/interpreter.hpp"

namespace gpudoctor {
namespace {

// Desktops hold render nodes too, so only a compute runtime's user counts.
GpuReadings drm_users(const Host& host) {
  std::map<int, std::vector<OpenFile>> files;
  for (const int pid : process_ids(host)) {
    auto open = open_device_files(host, pid);
    if (std::ranges::none_of(open, [](const OpenFile& file) { return file.path.starts_with("/dev/dri/renderD"); }))
      continue;
    const bool rocm = find_by(open, &OpenFile::path, "/dev/kfd") != nullptr;
    const std::string libraries = join(loaded_libraries(host, pid).value_or({}), " ");
    if (rocm || contains_any(libraries, {"/libze_", "OpenCL"})) files[pid] = std::move(open);
  }
  return DrmMeter(host).read(files, now());
}

// For a driver that lists no client that is known here. Only CUDA's programs open this node.
std::optional<GpuClient> busiest_cuda_user(const Host& host) {
  std::optional<GpuClient> busiest;
  double most = -1;
  for (const int pid : process_ids(host)) {
    const auto open = open_device_files(host, pid);
    if (std::ranges::count(open, "/dev/nvidia-uvm", &OpenFile::path) == 0) continue;
    const double seconds = process_usage(host, pid).value_or(Usage{}).cpu_seconds;
    if (seconds > most) busiest = {pid};
    most = std::max(most, seconds);
  }
  return busiest;
}

Environment environment_to_probe_with(const Host& host, Environment job, const std::string& sampler_folder) {
  if (job.empty()) return host.environment();
  if (const std::string path = job["PYTHONPATH"]; path.empty() || path == sampler_folder) {
    job.erase("PYTHONPATH");
  } else if (!sampler_folder.empty()) {
    job["PYTHONPATH"] = replace_all(path, sampler_folder + ":", "");
  }
  if (!os::is_privileged()) return job;
  // The job may be another user's, so root takes from it only the variables whose effect it checks.
  Environment mixed = host.environment();
  for (const auto& [name, value] : probe_variables(host).value_or({})) mixed.erase(name);
  mixed.merge(probe_variables(host.with_environment(std::move(job))).value_or({}));
  return mixed;
}

// A venv's python is a link to another, so the name that the program was started by tells more than its executable.
std::optional<std::string> interpreter_of(const Host& host, const ProcessDetails& program) {
  if (program.arguments.empty() || program.executable.empty()) return std::nullopt;
  const std::string name = portable_path(program.arguments.front());
  const std::string started_as = !contains(name, "/")                          ? host.which(name).value_or("")
                                 : is_absolute(name) || program.folder.empty() ? name
                                                                               : cat(program.folder, '/', name);
  for (const std::string& path : {started_as, program.executable}) {
    if (lower(base_name(path)).starts_with("python") && interpreter_at(host, path)) return path;
  }
  return std::nullopt;
}

// A known program, by its own executable where that is its command.
Strings programs_of(const Traits& process) {
  if (process.program.empty()) return {};
  const bool is_command = application_of_command(base_name(process.details.executable)) == application(process.program);
  return {is_command ? process.details.executable : process.program};
}

}  // namespace

std::optional<int> find_gpu_job(const Host& host, double timeout) {
  GpuReadings readings = read_nvml_once(host, timeout);
  append(readings, drm_users(host));
  std::optional<GpuClient> busiest;
  for (const GpuReading& reading : readings) {
    for (const GpuClient& client : reading.clients) {
      if (!client.compute || !process_identity(host, client.pid)) continue;
      if (!busiest || std::pair(client.share, client.memory_bytes) > std::pair(busiest->share, busiest->memory_bytes))
        busiest = client;
    }
  }
  if (!busiest) busiest = busiest_cuda_user(host);
  if (!busiest) return std::nullopt;
  const int parent = process_identity(host, busiest->pid).value_or(ProcessIdentity{}).parent;
  const Traits above = traits_of(host, parent);
  const bool launched = traits_of(host, busiest->pid).rank != above.rank || !above.framework.empty();
  return launched && parent > 1 && above.readable ? parent : busiest->pid;
}

Environment with_sampler(Environment environment, const std::string& folder) {
  std::string& path = environment["PYTHONPATH"];
  path = path.empty() ? folder : cat(folder, ':', path);
  return environment;
}

Facts collect_for_job(const Host& host, const Traits& program, const JobProbeOptions& probe_options) {
  const Host seen =
      host.with_environment(environment_to_probe_with(host, program.details.environment, probe_options.sampler_folder));
  const auto interpreter = probe_options.whole_environment ? interpreter_of(seen, program.details) : std::nullopt;
  Facts facts = collect(seen, {.drivers = probe_options.drivers,
                               .slow_apis = probe_options.whole_environment,
                               .toolkits = probe_options.whole_environment,
                               .python = interpreter.has_value(),
                               .kernels = false,
                               .interpreter = interpreter,
                               .optional_programs = probe_options.whole_environment ? programs_of(program) : Strings{},
                               .look_for_programs = false,
                               .timeout = probe_options.timeout});
  // The faults of a framework that the job does not use are not the job's.
  std::erase_if(facts.frameworks, [&program](const Framework& framework) {
    const GpuPackage& family = *gpu_package(framework.extends.value_or(framework.name));
    return !program.framework.empty() && family.name != program.framework && !family.loads.empty();
  });
  return facts;
}

}  // namespace gpudoctor
