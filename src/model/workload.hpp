// A running job, as `watch` saw it. Shares run from 0 to 1, rates are per second, and every mean is over steady state.
#pragma once

#include "model/fact.hpp"

namespace gpudoctor {

// Null where the system does not say.
using Gauge = std::optional<double>;

GPUDOCTOR_ENUM(JobPhase, start_up, steady, pause)

// What a thread was found doing. Without stacks only the waits, `computing`, `sleeping` and `blocked` can be told.
GPUDOCTOR_ENUM(Activity, loading, input_wait, disk_wait, network_wait, gpu_call, gpu_wait, collective, framework,
               computing, sleeping, blocked)

// How far the job went towards a GPU. `inferred`: no listed process id is the job's, as in a container.
GPUDOCTOR_ENUM(GpuContact, none, library, device_file, inferred, listed)

struct GpuLoad {
  Gauge busy;  // the whole device
  Gauge job;
  Gauge others;
  Gauge unattributed;  // the time in which `job` may hold the load of others too
  Gauge memory_bytes;
  Gauge others_memory_bytes;
  Gauge clock_mhz;
  Gauge temperature_c;
  Gauge thermal_slowdown;
  Gauge hardware_slowdown;
  Gauge power_cap;
  GPUDOCTOR_FIELDS(busy, job, others, unattributed, memory_bytes, others_memory_bytes, clock_mhz, temperature_c,
                   thermal_slowdown, hardware_slowdown, power_cap)
};

struct WatchedGpu {
  std::string pci_address;
  std::string source;
  bool used = false;
  std::optional<std::int64_t> memory_bytes;
  std::optional<int> max_clock_mhz;
  std::vector<int> other_pids;
  GpuLoad load;
  GPUDOCTOR_FIELDS(pci_address, source, used, memory_bytes, max_clock_mhz, other_pids, load)
};

// One process that drives a GPU, with its helpers: its other threads and the processes under it.
struct RankLoad {
  Gauge gpu_busy;
  Gauge main_cores;
  Gauge main_queued;  // ready to run, with no core free
  Gauge main_io_delay;
  Gauge main_waits;  // voluntary context switches
  Gauge workers;     // helper processes that do any work
  Gauge helper_cores;
  Gauge busiest_helper;  // running or ready to
  Gauge read_bytes;
  Gauge main_read_bytes;
  Gauge disk_bytes;
  Gauge written_bytes;  // by the main thread
  Gauge major_faults;
  GPUDOCTOR_FIELDS(gpu_busy, main_cores, main_queued, main_io_delay, main_waits, workers, helper_cores, busiest_helper,
                   read_bytes, main_read_bytes, disk_bytes, written_bytes, major_faults)
};

struct CodeSite {
  std::string function;
  std::string file;
  int line = 0;
  Activity activity = Activity::computing;
  double share = 0;
  GPUDOCTOR_FIELDS(function, file, line, activity, share)
};

struct Profile {
  int samples = 0;
  bool from_stacks = false;
  std::map<std::string, double> shares;  // by the name of an Activity
  std::vector<CodeSite> sites;           // the most frequent first
  GPUDOCTOR_FIELDS(samples, from_stacks, shares, sites)
};

struct Rank {
  int pid = 0;
  std::optional<int> rank;  // as its launcher numbers it
  std::string framework;    // as in programs.csv, or empty
  bool framework_has_gpu_code = false;
  bool python = false;
  bool inspected = false;  // its libraries and open files could be read
  Strings gpus;            // PCI addresses
  RankLoad load;
  Profile main;
  Profile helpers;
  TextOrNull program = {};  // as in applications.csv
  GPUDOCTOR_FIELDS(pid, rank, framework, framework_has_gpu_code, python, inspected, gpus, load, main, helpers, program)
};

// Within the job's affinity mask and cgroup.
struct MachineLoad {
  Gauge cores;
  Gauge free_cores;
  Gauge job_cores;
  Gauge quota_throttled;  // of the scheduler's periods
  Gauge memory_bytes;
  Gauge available_bytes;
  Gauge shm_bytes;
  Gauge shm_used_bytes;
  GPUDOCTOR_FIELDS(cores, free_cores, job_cores, quota_throttled, memory_bytes, available_bytes, shm_bytes,
                   shm_used_bytes)
};

struct JobLoad {
  Gauge gpu;  // the job's own use of the GPUs that it works on
  Gauge gpu_memory_bytes;
  Gauge cpu_cores;
  Gauge read_bytes;
  Gauge written_bytes;
  GPUDOCTOR_FIELDS(gpu, gpu_memory_bytes, cpu_cores, read_bytes, written_bytes)
};

struct JobInterval {
  double start = 0;
  double seconds = 0;
  JobPhase phase = JobPhase::steady;
  JobLoad load;
  std::vector<Gauge> gpus;  // how busy each of Workload::gpus was
  GPUDOCTOR_FIELDS(start, seconds, phase, load, gpus)
};

struct Workload {
  std::optional<int> pid;  // null when nothing used a GPU
  Private<Privacy::command_line> command;
  std::optional<int> exit_status;
  double seconds = 0;
  double start_up_seconds = 0;
  double steady_seconds = 0;
  double pause_seconds = 0;
  GpuContact contact = GpuContact::none;
  bool gpu_worked = false;  // if not, steady state is all that follows the imports
  Fact<double> idle_share;
  Gauge max_speedup;         // were the GPU never idle
  Fact<std::string> stacks;  // injected or py-spy
  std::vector<WatchedGpu> gpus;
  std::vector<Rank> ranks;
  MachineLoad machine;
  std::vector<JobInterval> series;
  GPUDOCTOR_FIELDS(pid, command, exit_status, seconds, start_up_seconds, steady_seconds, pause_seconds, contact,
                   gpu_worked, idle_share, max_speedup, stacks, gpus, ranks, machine, series)
};

}  // namespace gpudoctor
