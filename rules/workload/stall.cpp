#include "rules/workload/stall.hpp"

#include <algorithm>
#include <array>

namespace gpudoctor {
namespace {

using enum Activity;

// Well-fed jobs leave a GPU idle for a tenth of the time or more. A little beyond that takes stacks to be sure of.
constexpr double notable_idle = 0.3;
constexpr double notable_idle_with_stacks = 0.22;
constexpr double straggler_lead = 0.3;
constexpr double steady_reading = 100e3;  // bytes a second
constexpr double busy_helper_cores = 0.2;
constexpr double rapid_waits = 1500;  // a second
constexpr int enough_looks = 10;

// What a main thread does while its GPU has nothing to do. The GPU's busy time is taken off first where a thread waits
// for one, and then off plain computing, which is what a spinning synchronise looks like.
std::map<Activity, double> time_while_idle(const Rank& rank, double busy) {
  std::map<Activity, double> left;
  for (const Activity activity : {loading, input_wait, disk_wait, network_wait})
    left[activity] = share_in(rank.main, {activity});
  for (const Activity activity :
       {gpu_wait, collective, gpu_call, blocked, sleeping, framework, computing, input_wait}) {
    const double share = share_in(rank.main, {activity});
    const double covered = activity == input_wait && rank.main.from_stacks ? 0 : std::min(share, busy);
    left[activity] = share - covered;
    busy -= covered;
  }
  // A thread that is queued for a core looks like one that runs. Each wait for the disk is followed by such a queue.
  const double on_disk = left[disk_wait] / std::max(left[disk_wait] + rank.load.main_cores.value_or(1), 0.01);
  const double queued_after_disk = std::min(left[loading], on_disk * rank.load.main_queued.value_or(0));
  left[loading] -= queued_after_disk;
  left[disk_wait] += queued_after_disk;
  return left;
}

// The main thread waits, and this is for what.
Bottleneck what_helpers_wait_for(const Rank& rank) {
  const double stored = share_in(rank.helpers, {disk_wait, network_wait});
  const double working = share_in(rank.helpers, {loading, computing, framework, sleeping});
  if (stored > working) return Bottleneck::storage;
  const bool has_workers =
      rank.load.helper_cores > busy_helper_cores || rank.load.busiest_helper > 0.5 || working > 0.3;
  return has_workers ? Bottleneck::loader_in_helpers : Bottleneck::storage;
}

// A thread that waits on a lock may wait for anything.
Bottleneck what_lock_hides(const Rank& rank) {
  const RankLoad& load = rank.load;
  if (share_in(rank.helpers, {disk_wait, network_wait}) > 0.3) return what_helpers_wait_for(rank);
  const bool helpers_read = load.read_bytes.value_or(0) - load.main_read_bytes.value_or(0) > steady_reading;
  if (helpers_read || share_in(rank.helpers, {loading}) > 0.2 ||
      (load.workers >= 1.0 && load.helper_cores > busy_helper_cores)) {
    return what_helpers_wait_for(rank);
  }
  const bool launching = share_in(rank.helpers, {framework, gpu_call}) > 0.2 || load.main_waits > rapid_waits;
  return launching || rank.framework_has_gpu_code ? Bottleneck::small_steps : Bottleneck::host;
}

Bottleneck what_computing_is(const Rank& rank) {
  if (rank.main.from_stacks) return Bottleneck::host;
  if (rank.load.main_read_bytes > steady_reading) return Bottleneck::loader_in_main;
  return rank.load.main_waits > rapid_waits ? Bottleneck::small_steps : Bottleneck::host;
}

Stall stall_of(const Rank& rank, double idle) {
  auto left = time_while_idle(rank, 1 - idle);
  // With a pool of threads at work beside it, a framework is computing on the CPU, and not launching kernels.
  const bool launches = rank.framework_has_gpu_code && rank.load.helper_cores < 1.5;
  const double stored = std::max(left[disk_wait] + left[network_wait], rank.load.main_io_delay.value_or(0));
  struct Part {
    Bottleneck bottleneck;
    double share;
    bool seen;  // and not inferred
  };
  const bool stacks = rank.main.from_stacks;
  const std::array<Part, 9> parts{
      {{Bottleneck::loader_in_main, left[loading], true},
       {what_helpers_wait_for(rank), left[input_wait], stacks && rank.helpers.samples >= enough_looks},
       {Bottleneck::storage, stored, true},
       {Bottleneck::small_steps, left[gpu_call] + left[gpu_wait], true},
       {launches ? Bottleneck::small_steps : Bottleneck::host, left[framework], !launches},
       {what_computing_is(rank), left[computing], stacks && rank.load.main_read_bytes < steady_reading},
       {Bottleneck::host, left[sleeping], stacks},
       {Bottleneck::host, left[collective], false},
       {what_lock_hides(rank), left[blocked], false}}};
  std::map<Bottleneck, double> total;
  std::map<Bottleneck, double> seen;
  for (const Part& part : parts) {
    total[part.bottleneck] += part.share;
    seen[part.bottleneck] += part.seen ? part.share : 0;
  }
  // Loading in the main thread and waiting for loaders are one fault.
  const auto [minor, major] = std::minmax({Bottleneck::loader_in_main, Bottleneck::loader_in_helpers},
                                          [&](Bottleneck a, Bottleneck b) { return total[a] < total[b]; });
  total[major] += std::exchange(total[minor], 0);
  seen[major] += seen[minor];
  const auto [bottleneck, share] =
      *std::ranges::max_element(total, [](const auto& a, const auto& b) { return a.second < b.second; });
  return {&rank, bottleneck, idle, share, seen[bottleneck] > idle / 2 && rank.main.samples >= enough_looks};
}

std::optional<Stall> notable_stall(const Workload& job, const Rank& rank) {
  if (rank.main.samples == 0) return std::nullopt;
  const double idle = rank.load.gpu_busy ? 1 - *rank.load.gpu_busy : job.idle_share.value_or(0);
  double lead = 0;
  for (const Rank& peer : job.ranks) {
    if (peer.main.samples >= enough_looks && peer.main.from_stacks == rank.main.from_stacks)
      lead = std::max(lead, input_share(rank) - input_share(peer));
  }
  const bool hidden = lead >= straggler_lead && idle < notable_idle;
  Stall stall = stall_of(rank, hidden ? lead : idle);
  stall.hidden = hidden;
  stall.sure = stall.sure && !hidden;
  if (stall.idle < (stall.sure && rank.main.from_stacks ? notable_idle_with_stacks : notable_idle)) return std::nullopt;
  return stall;
}

}  // namespace

double share_in(const Profile& profile, std::initializer_list<Activity> activities) {
  double share = 0;
  for (const Activity activity : activities) {
    if (const auto found = profile.shares.find(name_of(activity)); found != profile.shares.end())
      share += found->second;
  }
  return share;
}

double input_share(const Rank& rank) { return share_in(rank.main, {loading, input_wait, disk_wait, network_wait}); }

std::optional<Stall> worst_stall(const Workload& job) {
  std::optional<Stall> worst;
  // A rank that waits for another may look as idle as the one that it waits for, which is busy with its input.
  const auto weight = [](const Stall& stall) {
    const Profile& main = stall.rank->main;
    return stall.share + input_share(*stall.rank) - share_in(main, {collective, gpu_wait});
  };
  for (const Rank& rank : job.ranks) {
    const auto stall = notable_stall(job, rank);
    if (stall && (!worst || weight(*stall) > weight(*worst))) worst = stall;
  }
  return worst;
}

std::string whole_percent(double share) { return fixed(100 * share, 0) + "%"; }

std::string size_text(Gauge bytes) { return format_bytes(static_cast<std::int64_t>(bytes.value_or(0))); }

}  // namespace gpudoctor
