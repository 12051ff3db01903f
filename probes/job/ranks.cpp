// What each process of a job is: a launcher, a rank that drives a GPU, or a helper of one.
#include <algorithm>

#include "knowledge/applications.hpp"
#include "knowledge/packages.hpp"
#include "probes/job/tree.hpp"

namespace gpudoctor {
namespace {

constexpr double launcher_cores = 0.05;

bool names_any(const Strings& paths, const Strings& parts) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return std::ranges::any_of(parts, [&](const std::string& part) { return contains(path, part); });
  });
}

std::optional<int> rank_number(const Environment& environment) {
  for (const char* name : {"RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (const auto number = parse_int(lookup(environment, name).value_or(""))) return static_cast<int>(*number);
  }
  return std::nullopt;
}

auto closeness_to_gpu(const Member& member) {
  return std::pair(member.traits.contact, !member.traits.framework.empty() || !member.traits.program.empty());
}

// It only waits for others that are as close to a GPU as itself.
bool is_launcher(const JobTree& tree, const Member& member, const std::vector<int>& candidates) {
  if (member.pace.demand() > launcher_cores) return false;
  return std::ranges::any_of(candidates, [&](int pid) {
    const Member& other = tree.members().at(pid);
    return tree.nearest_of({member.pid}, other.identity.parent) &&
           (other.traits.rank != member.traits.rank || !member.pace.is_active());
  });
}

}  // namespace

Traits traits_of(const Host& host, int pid) {
  const Strings libraries = loaded_libraries(host, pid).value_or({});
  Traits traits{
      .readable = !libraries.empty(), .gpu_files = open_device_files(host, pid), .details = process_details(host, pid)};
  std::erase_if(traits.gpu_files, [](const OpenFile& file) {
    return !contains_any(file.path,
                         {"/dev/nvidia", "/dev/kfd", "/dev/dri/renderD", "/dev/dxg", "/dev/nvhost", "/dev/nvgpu"});
  });
  if (names_any(libraries, {"/libcuda.so", "/nvcuda.dll", "/libnvidia-opencl", "/libhsa-runtime", "/amdhip64",
                            "/amdocl", "/libze_intel_gpu", "/ze_intel_gpu", "/libigdrcl", "/igdrcl", "/DirectML"})) {
    traits.contact = GpuContact::library;
  }
  if (!traits.gpu_files.empty()) traits.contact = GpuContact::device_file;
  traits.python = names_any(libraries, {"/bin/python", "/libpython3", "/python.exe", "/python3.", ".cpython-"});
  traits.rank = rank_number(traits.details.environment);
  if (const auto* package = find_where(gpu_packages(), [&](auto& one) { return names_any(libraries, one.loads); })) {
    traits.framework = package->name;
    traits.framework_has_gpu_code = names_any(libraries, package->gpu_loads);
  }
  // Another user's libraries cannot be seen, but the command can.
  const Strings& command = traits.details.arguments;
  const Strings paths = libraries.empty() && !command.empty() ? Strings{portable_path(command.front())} : libraries;
  if (const auto* known = find_where(applications(), [&](auto& one) { return names_any(paths, one.loads); }))
    traits.program = known->name;
  return traits;
}

std::vector<int> find_ranks(const JobTree& tree) {
  std::vector<int> ranks;
  const Member* closest = nullptr;
  const auto merit = [](const Member& member) {
    return std::pair(closeness_to_gpu(member), member.pace.last.value_or(Usage{}).cpu_seconds);
  };
  for (const auto& [pid, member] : tree.members()) {
    if (member.listed) ranks.push_back(pid);
    if (closest == nullptr || merit(member) > merit(*closest)) closest = &member;
  }
  if (!ranks.empty() || closest == nullptr) return ranks;
  if (closeness_to_gpu(*closest) == closeness_to_gpu({})) return {closest->pid};

  std::vector<int> candidates;
  for (const auto& [pid, member] : tree.members()) {
    if (closeness_to_gpu(member) == closeness_to_gpu(*closest)) candidates.push_back(pid);
  }
  const auto working =
      erased_if(candidates, [&](int pid) { return is_launcher(tree, tree.members().at(pid), candidates); });
  // A forked worker has its parent's libraries and files, and its parent's rank too.
  for (const int pid : working) {
    const Member& member = tree.members().at(pid);
    const auto above = tree.nearest_of(working, member.identity.parent);
    if (!above || tree.members().at(*above).traits.rank != member.traits.rank) ranks.push_back(pid);
  }
  return ranks;
}

}  // namespace gpudoctor
