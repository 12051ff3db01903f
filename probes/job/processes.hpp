// What the system tells of another process. Each call gives nothing once the process has gone, or where it may not
// look.
#pragma once

#include "model/workload.hpp"
#include "os/host.hpp"

namespace gpudoctor {

// Counters since the start of a process or a thread.
struct Usage {
  double cpu_seconds = 0;
  double reaped_cpu_seconds = 0;  // of children that have ended
  double queued_seconds = 0;      // ready to run; for a process, its first thread's
  double io_delay_seconds = 0;
  double waits = 0;  // voluntary context switches, of a thread
  double read_bytes = 0;
  double disk_bytes = 0;
  double written_bytes = 0;
  double major_faults = 0;
};

struct ProcessIdentity {
  int parent = 0;
  std::int64_t started = 0;  // tells a reused id from the process that had it
  std::string name;
  bool ended = false;
};

// `receiving`: on a pipe, or on several descriptors at once. `blocked`: on a lock, or on something unknown.
enum class ThreadState { running, disk, network, receiving, sleeping, awaiting_child, blocked, unknown };

struct ProcessDetails {
  Strings arguments;
  Environment environment;
  std::string executable;  // empty if that file cannot be reached from here
  std::string folder;
};

struct OpenFile {
  int descriptor = 0;
  std::string path;
};

std::vector<int> process_ids(const Host& host);
std::vector<int> thread_ids(const Host& host, int pid);
std::optional<ProcessIdentity> process_identity(const Host& host, int pid);
ProcessDetails process_details(const Host& host, int pid);
std::optional<Usage> process_usage(const Host& host, int pid);
std::optional<Usage> thread_usage(const Host& host, int pid, int thread);
// Nothing for a thread that is suspended or gone.
std::optional<ThreadState> thread_state(const Host& host, int pid, int thread);
std::string thread_name(const Host& host, int pid, int thread);
// The paths of the libraries that it has loaded.
Fact<Strings> loaded_libraries(const Host& host, int pid);
std::vector<OpenFile> open_device_files(const Host& host, int pid);

// The processor time and memory that a process may draw on. The counters run from boot.
struct Resources {
  MachineLoad levels;  // all but free_cores, job_cores and quota_throttled
  Gauge idle_seconds;
  double quota_periods = 0;
  double throttled_periods = 0;
};
Resources resources_of(const Host& host, int pid);

}  // namespace gpudoctor
