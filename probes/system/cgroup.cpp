#include "probes/system/linux.hpp"

#include <algorithm>

namespace gpudoctor {

Strings cgroup_folders(const Host& host, const std::string& controller, const std::string& process) {
  std::string mount = "/sys/fs/cgroup";
  std::string path;
  for (const std::string& line : lines(host.read(cat("/proc/", process, "/cgroup")).value_or(""))) {
    const Strings parts = split(line, ':');
    if (parts.size() < 3) continue;
    const bool version_1 = has(split(parts[1], ','), controller);
    if (version_1 || parts[1].empty()) path = line.substr(parts[0].size() + parts[1].size() + 2);
    if (version_1) {
      mount += "/" + (host.exists(cat(mount, '/', parts[1])) ? parts[1] : controller);
      break;
    }
  }
  // In a container the path may be the host's, while the mount's top is already the process's own cgroup.
  Strings folders;
  for (; path.size() > 1 && path.starts_with('/'); path.erase(path.rfind('/'))) {
    if (host.is_directory(mount + path)) folders.push_back(mount + path);
  }
  if (host.is_directory(mount)) folders.push_back(mount);
  return folders;
}

std::optional<double> cgroup_cpu_quota(const Host& host, const std::string& process) {
  std::optional<double> tightest;
  for (const std::string& folder : cgroup_folders(host, "cpu", process)) {
    Strings limit = words(host.read_line(folder + "/cpu.max").value_or(""));
    if (limit.size() != 2) {
      limit = {host.read_line(folder + "/cpu.cfs_quota_us").value_or(""),
               host.read_line(folder + "/cpu.cfs_period_us").value_or("")};
    }
    const auto quota = static_cast<double>(parse_int(limit[0]).value_or(0));
    const auto period = static_cast<double>(parse_int(limit[1]).value_or(0));
    if (quota > 0 && period > 0) tightest = std::min(tightest.value_or(quota / period), quota / period);
  }
  return tightest;
}

Fact<std::int64_t> cgroup_memory_limit(const Host& host, const std::string& folder) {
  const auto limit = host.read_number(folder + "/memory.max");
  return limit.is_absent() ? host.read_number(folder + "/memory.limit_in_bytes") : limit;
}

std::set<int> parse_cpu_list(std::string_view list) {
  constexpr int most_cpus = 8192;  // Linux's own limit; a corrupt image may name any number
  std::set<int> cpus;
  for (const std::string& range : split(list, ',')) {
    const Strings ends = split(range, '-');
    if (!parse_int(ends.front())) continue;
    const int first = std::max(int_or_zero(ends.front()), cpus.empty() ? 0 : *cpus.rbegin());
    for (int cpu = first; cpu <= std::min(int_or_zero(ends.back()), most_cpus); ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace gpudoctor
