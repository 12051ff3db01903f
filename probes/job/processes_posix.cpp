#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "probes/job/processes.hpp"
#include "probes/system/linux.hpp"

namespace gpudoctor {
namespace {

std::string process_folder(int pid) { return cat("/proc/", pid); }
std::string thread_folder(int pid, int thread) { return cat("/proc/", pid, "/task/", thread); }

double from_clock_ticks(double ticks) { return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK)); }

std::vector<int> numbered_entries(const Host& host, const std::string& folder) {
  std::vector<int> numbers;
  for (const std::string& name : host.list(folder).value_or({})) {
    if (const auto number = parse_int(name)) numbers.push_back(static_cast<int>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

// A process names itself, with any characters, so the fields are counted from the last bracket.
class StatLine {
 public:
  // As proc(5) numbers them.
  enum Field { state = 3, parent, major_faults = 12, user = 14, system, reaped_user, reaped_system };
  enum LateField { threads = 20, started = 22, io_delay = 42 };

  StatLine(const Host& host, const std::string& folder) : text_(host.read(folder + "/stat").value_or({})) {}

  explicit operator bool() const { return !field(started).empty(); }
  std::string name() const { return text_.substr(text_.find('(') + 1, text_.rfind(')') - text_.find('(') - 1); }
  char state_letter() const { return field(state).front(); }
  double operator[](int number) const { return static_cast<double>(parse_int(field(number)).value_or(0)); }

 private:
  std::string_view field(int number) const {
    std::size_t at = text_.rfind(')');
    for (int i = state; i <= number && at != std::string::npos; ++i) at = text_.find(' ', at + 1);
    return at == std::string::npos ? std::string_view() : std::string_view(text_).substr(at + 1);
  }

  std::string text_;
};

// The number after `key` at the start of a line.
Gauge counter(std::string_view text, std::string_view key) {
  const auto at = text.starts_with(key) ? 0 : text.find(cat('\n', key));
  if (at == std::string_view::npos) return std::nullopt;
  return parse_int(text.substr(at + key.size() + (at == 0 ? 0 : 1), 40));
}

std::optional<Usage> usage_in(const Host& host, const std::string& folder, bool of_thread) {
  const StatLine stat(host, folder);
  if (!stat) return std::nullopt;
  const std::string io = host.read(folder + "/io").value_or({});
  const Strings scheduler = words(host.read(folder + "/schedstat").value_or({}));
  // The scheduler's count is finer than clock ticks, but covers one thread only.
  const double nanoseconds = of_thread && !scheduler.empty() ? parse_double(scheduler[0]).value_or(0) : 0;
  return Usage{.cpu_seconds = nanoseconds > 0 ? nanoseconds / 1e9
                                              : from_clock_ticks(stat[StatLine::user] + stat[StatLine::system]),
               .reaped_cpu_seconds =
                   of_thread ? 0 : from_clock_ticks(stat[StatLine::reaped_user] + stat[StatLine::reaped_system]),
               .queued_seconds = scheduler.size() > 1 ? parse_double(scheduler[1]).value_or(0) / 1e9 : 0,
               .io_delay_seconds = from_clock_ticks(stat[StatLine::io_delay]),
               .read_bytes = counter(io, "rchar:").value_or(0),
               .disk_bytes = counter(io, "read_bytes:").value_or(0),
               .written_bytes = counter(io, "wchar:").value_or(0),
               .major_faults = stat[StatLine::major_faults]};
}

std::optional<ThreadState> state_of_wait_channel(std::string_view function) {
  using enum ThreadState;
  if (contains(function, "futex")) return blocked;
  if (contains(function, "nanosleep")) return sleeping;
  if (contains_any(function, {"pipe", "fifo", "poll", "select", "unix_stream"})) return receiving;
  if (contains_any(function, {"wait_woken", "sk_wait", "inet_", "rpc_wait"})) return network;
  if (contains_any(function, {"request_wait_answer", "folio_wait", "io_schedule"})) return disk;
  if (contains_any(function, {"do_wait", "sigsuspend"})) return awaiting_child;
  return std::nullopt;
}

// For kernels that hide the wait channel. It takes the right to trace the process.
ThreadState state_of_system_call(const Host& host, const std::string& folder) {
  const Strings call = words(host.read(folder + "/syscall").value_or({}));
  if (call.size() < 2) return has(call, "running") ? ThreadState::running : ThreadState::blocked;
  switch (parse_int(call[0]).value_or(-1)) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return ThreadState::sleeping;
    case SYS_wait4:
    case SYS_waitid:
      return ThreadState::awaiting_child;
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_connect:
      return ThreadState::network;
    case SYS_read:
    case SYS_readv:
    case SYS_ppoll:
    case SYS_epoll_pwait:
      return ThreadState::receiving;
    default:
      return ThreadState::blocked;
  }
}

Strings nul_separated(const Host& host, const std::string& path) {
  Strings parts = split(host.read(path).value_or({}), '\0');
  while (!parts.empty() && parts.back().empty()) parts.pop_back();
  return parts;
}

void read_processors(const Host& host, int pid, Resources& resources) {
  const std::string status = host.read(process_folder(pid) + "/status").value_or({});
  const std::set<int> allowed = parse_cpu_list(value_of(status, "Cpus_allowed_list").value_or(""));
  double cores = 0;
  for (const std::string& line : lines(host.read("/proc/stat").value_or({}))) {
    if (!line.starts_with("cpu")) break;
    const Strings columns = words(line);
    const auto cpu = parse_int(columns[0].substr(3));
    if (!cpu || columns.size() < 6 || (!allowed.empty() && !allowed.contains(static_cast<int>(*cpu)))) continue;
    const double idle = parse_double(columns[4]).value_or(0) + parse_double(columns[5]).value_or(0);
    resources.idle_seconds = resources.idle_seconds.value_or(0) + from_clock_ticks(idle);
    ++cores;
  }
  const auto quota = cgroup_cpu_quota(host, cat(pid));
  if (cores > 0) resources.levels.cores = std::min(cores, quota.value_or(cores));
  if (!quota) return;
  for (const std::string& folder : cgroup_folders(host, "cpu", cat(pid))) {
    const std::string stat = host.read(folder + "/cpu.stat").value_or({});
    resources.quota_periods += counter(stat, "nr_periods ").value_or(0);
    resources.throttled_periods += counter(stat, "nr_throttled ").value_or(0);
  }
}

void read_memory_room(const Host& host, int pid, MachineLoad& levels) {
  const std::string meminfo = host.read("/proc/meminfo").value_or({});
  const Gauge total = counter(meminfo, "MemTotal:");
  const Gauge available = counter(meminfo, "MemAvailable:");
  if (!total || !available) return;
  levels.memory_bytes = *total * 1024;
  levels.available_bytes = *available * 1024;
  for (const std::string& folder : cgroup_folders(host, "memory", cat(pid))) {
    const auto limit = cgroup_memory_limit(host, folder);
    if (!limit || static_cast<double>(*limit) >= *levels.memory_bytes) continue;
    // The page cache gives way, so it does not count as used.
    const std::string stat = host.read(folder + "/memory.stat").value_or({});
    const double used = counter(stat, "anon ").value_or(counter(stat, "total_rss ").value_or(0)) +
                        counter(stat, "shmem ").value_or(counter(stat, "total_shmem ").value_or(0));
    levels.memory_bytes = static_cast<double>(*limit);
    levels.available_bytes = std::clamp(*levels.memory_bytes - used, 0.0, *levels.available_bytes);
  }
}

}  // namespace

std::vector<int> process_ids(const Host& host) { return numbered_entries(host, "/proc"); }

std::vector<int> thread_ids(const Host& host, int pid) { return numbered_entries(host, process_folder(pid) + "/task"); }

std::optional<ProcessIdentity> process_identity(const Host& host, int pid) {
  const StatLine stat(host, process_folder(pid));
  if (!stat) return std::nullopt;
  // A first thread that has left its others running shows as a zombie too.
  const bool ended = (stat.state_letter() == 'Z' || stat.state_letter() == 'X') && stat[StatLine::threads] <= 1;
  return ProcessIdentity{static_cast<int>(stat[StatLine::parent]), static_cast<std::int64_t>(stat[StatLine::started]),
                         stat.name(), ended};
}

ProcessDetails process_details(const Host& host, int pid) {
  const std::string folder = process_folder(pid);
  ProcessDetails details{.arguments = nul_separated(host, folder + "/cmdline"),
                         .executable = host.read_link(folder + "/exe").value_or({}),
                         .folder = host.read_link(folder + "/cwd").value_or({})};
  // In another container the same path is another file.
  const auto running = host.info(folder + "/exe");
  if (running && running->inode != host.info(details.executable).value_or({}).inode) details.executable.clear();
  details.environment = parse_environment(nul_separated(host, folder + "/environ"));
  return details;
}

std::optional<Usage> process_usage(const Host& host, int pid) { return usage_in(host, process_folder(pid), false); }

std::optional<Usage> thread_usage(const Host& host, int pid, int thread) {
  auto usage = usage_in(host, thread_folder(pid, thread), true);
  if (!usage || thread != pid) return usage;
  const std::string status = host.read(thread_folder(pid, thread) + "/status").value_or({});
  usage->waits = counter(status, "voluntary_ctxt_switches:").value_or(0);
  return usage;
}

std::optional<ThreadState> thread_state(const Host& host, int pid, int thread) {
  const std::string folder = thread_folder(pid, thread);
  const StatLine stat(host, folder);
  if (!stat || !contains("RSD", std::string(1, stat.state_letter()))) return std::nullopt;
  if (stat.state_letter() == 'R') return ThreadState::running;
  const std::string channel = host.read(folder + "/wchan").value_or({});
  if (stat.state_letter() == 'D') {
    // Drivers and the memory map's lock wait uninterruptibly too.
    if (contains_any(channel,
                     {"rwsem", "mutex", "mmap", "os_acquire", "uvm_", "nv_", "fence", "kfd_", "amdgpu", "clone"}))
      return ThreadState::blocked;
    return contains(channel, "rpc_") ? ThreadState::network : ThreadState::disk;
  }
  const auto state = state_of_wait_channel(channel);
  return state ? *state : state_of_system_call(host, folder);
}

std::string thread_name(const Host& host, int pid, int thread) {
  return host.read_line(thread_folder(pid, thread) + "/comm").value_or({});
}

Fact<Strings> loaded_libraries(const Host& host, int pid) {
  return host.read(process_folder(pid) + "/maps").transform([](std::string_view maps) {
    Strings paths;
    for (auto at = maps.find(" r-xp "); at != std::string_view::npos; at = maps.find(" r-xp ", at + 1)) {
      const std::string_view line = maps.substr(at, maps.find('\n', at) - at);
      if (const auto slash = line.find('/'); slash != std::string_view::npos) paths.emplace_back(line.substr(slash));
    }
    return paths;
  });
}

std::vector<OpenFile> open_device_files(const Host& host, int pid) {
  // A driver is opened early, and a loader may hold thousands of files after it.
  constexpr std::size_t most_descriptors = 256;
  const std::string folder = process_folder(pid) + "/fd";
  std::vector<int> descriptors = numbered_entries(host, folder);
  descriptors.resize(std::min(descriptors.size(), most_descriptors));
  std::vector<OpenFile> files;
  for (const int descriptor : descriptors) {
    std::string path = host.read_link(cat(folder, '/', descriptor)).value_or({});
    if (path.starts_with("/dev/")) files.push_back({descriptor, std::move(path)});
  }
  return files;
}

Resources resources_of(const Host& host, int pid) {
  Resources resources;
  read_processors(host, pid, resources);
  read_memory_room(host, pid, resources.levels);
  struct statvfs shm {};
  if (host.is_live() && ::statvfs((process_folder(pid) + "/root/dev/shm").c_str(), &shm) == 0 && shm.f_blocks > 0) {
    resources.levels.shm_bytes = static_cast<double>(shm.f_blocks * shm.f_frsize);
    resources.levels.shm_used_bytes = static_cast<double>((shm.f_blocks - shm.f_bfree) * shm.f_frsize);
  }
  return resources;
}

}  // namespace gpudoctor
