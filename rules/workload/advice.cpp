// What to change, fitted to the framework and to the cores and the memory that the job has.
#include <algorithm>
#include <cmath>

#include "rules/workload/stall.hpp"

namespace gpudoctor {
namespace {

// Workers that only just keep up fall behind at every hiccup.
constexpr double headroom = 1.25;
constexpr double most_workers = 64;

double present_workers(const Stall& stall) {
  return stall.bottleneck == Bottleneck::loader_in_main ? 0 : std::round(stall.rank->load.workers.value_or(0));
}

// Enough to feed the GPU, and no more than this rank's part of the cores can run.
int workers_to_use(const Workload& job, const Stall& stall) {
  const RankLoad& load = stall.rank->load;
  const bool in_main = stall.bottleneck == Bottleneck::loader_in_main;
  const double loaders = in_main ? stall.share : std::max(present_workers(stall), load.helper_cores.value_or(0));
  const double needed = std::ceil(headroom * std::max(loaders, stall.share) / std::max(1 - stall.idle, 0.01));
  // A loader that mostly waits needs only a part of a core. Time in the queue is time that it would have used.
  const double appetite =
      in_main ? load.main_cores.value_or(1) + load.main_queued.value_or(0) : load.busiest_helper.value_or(1);
  const double own = load.main_cores.value_or(0) + load.helper_cores.value_or(0);
  const double spare = job.machine.free_cores.value_or(job.machine.cores.value_or(most_workers) - own);
  const double cores = own + spare / static_cast<double>(job.ranks.size());
  const double room = std::round(cores / (appetite > 0.7 ? 1 : std::max(appetite, 0.1)));
  return static_cast<int>(
      std::clamp(std::min(needed, room), std::clamp(present_workers(stall), 2.0, most_workers), most_workers));
}

void advise_on_loader(RawFinding& draft, const Workload& job, const Stall& stall) {
  const Rank& rank = *stall.rank;
  const int workers = workers_to_use(job, stall);
  const bool has_room = workers > present_workers(stall) && gain_within_cores(job).value_or(2) > 1.15;
  const auto fitted = [&](const char* key) {
    return say(key)
        .with("workers", workers)
        .with("free", job.machine.free_cores ? fixed(*job.machine.free_cores, 1) : "?");
  };
  if (rank.framework == "tensorflow") {
    draft.fix(say("workload.fix-tf-data"));
    if (job.machine.available_bytes)
      draft.fix(say("workload.fix-tf-cache").with("memory", size_text(job.machine.available_bytes)));
  } else if (rank.framework == "torch") {
    draft.fix(fitted("workload.fix-dataloader"));
    constexpr double small_shm = 512 << 20;
    if (job.machine.shm_bytes.value_or(small_shm) < small_shm)
      draft.fix(say("workload.fix-shm").with("size", size_text(job.machine.shm_bytes)));
  } else if (has_room || stall.bottleneck == Bottleneck::loader_in_main) {
    draft.fix(fitted(rank.python ? "workload.fix-python-pool" : "workload.fix-threads"));
  }
  if (!has_room) draft.fix(fitted("workload.fix-no-cores"));
  if (rank.framework != "tensorflow") draft.fix(say("workload.fix-cheaper"));
}

void advise_on_storage(RawFinding& draft, const Workload& job, const Rank& rank) {
  const char* key = rank.framework == "torch"        ? "workload.fix-io-torch"
                    : rank.framework == "tensorflow" ? "workload.fix-io-tf"
                                                     : "workload.fix-io";
  draft.fix(say(key).with("workers", std::max(4, 2 * static_cast<int>(std::lround(rank.load.workers.value_or(0))))));
  draft.fix(job.machine.available_bytes
                ? say("workload.fix-io-memory").with("memory", size_text(job.machine.available_bytes))
                : say("workload.fix-io-local"));
}

void advise_on_small_steps(RawFinding& draft, const Workload& job, const Stall& stall) {
  double factor = std::exp2(std::ceil(std::log2(1 / std::max(1 - stall.idle, 1 / 32.0))));
  for (const WatchedGpu& gpu : job.gpus) {
    // TensorFlow and JAX take most of the card at once, whatever they need.
    if (!gpu.used || !gpu.memory_bytes || !(gpu.load.memory_bytes > 0.0) ||
        has({"tensorflow", "jax"}, stall.rank->framework))
      continue;
    factor = std::min(factor, std::floor(static_cast<double>(*gpu.memory_bytes) / *gpu.load.memory_bytes));
  }
  if (factor >= 2) draft.fix(say("workload.fix-batch").with("factor", fixed(factor, 0)));
  const std::string& framework = stall.rank->framework;
  draft.fix(say(framework == "torch"        ? "workload.fix-fuse-torch"
                : framework == "tensorflow" ? "workload.fix-fuse-tf"
                                            : "workload.fix-fuse"));
}

}  // namespace

Gauge gain_within_cores(const Workload& job) {
  const MachineLoad& machine = job.machine;
  if (!machine.free_cores || !(machine.job_cores > 0.0)) return std::nullopt;
  return 1 + *machine.free_cores / *machine.job_cores;
}

void advise(RawFinding& draft, const Workload& job, const Stall& stall) {
  if (stall.bottleneck == Bottleneck::storage) {
    advise_on_storage(draft, job, *stall.rank);
  } else if (stall.bottleneck == Bottleneck::small_steps) {
    advise_on_small_steps(draft, job, stall);
  } else if (stall.bottleneck == Bottleneck::host) {
    draft.fix(say(stall.rank->framework == "torch" ? "workload.fix-host-torch" : "workload.fix-host"));
  } else {
    advise_on_loader(draft, job, stall);
  }
}

}  // namespace gpudoctor
