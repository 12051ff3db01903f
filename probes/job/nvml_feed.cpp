#include "probes/job/nvml_feed.hpp"

#include "base/log.hpp"
#include "probes/apis/vendor_library.hpp"
#include "probes/apis/worker.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {
namespace {

constexpr double stale_seconds = 3;

std::optional<StuckCall> run_feed(const Host& host, WorkerJob job, const std::function<void(GpuReadings)>& receive) {
  const Clearance clearance = clearance_to_load(host, library_names(VendorLibrary::nvml), nvidia_nodes());
  if (clearance.why_untrusted) return std::nullopt;
  job.owner = clearance.owner;
  job.name = "nvml-feed";
  job.environment = host.environment();
  try {
    auto stuck = run_worker(job, [&](std::string_view json) { receive(from_json<GpuReadings>(json)); });
    if (stuck) stuck->api = "nvml";
    return stuck;
  } catch (const std::exception& error) {
    log_debug(cat("the NVML readings ended: ", error.what()));
    return std::nullopt;
  }
}

}  // namespace

GpuReadings read_nvml_once(const Host& host, double seconds) {
  GpuReadings result;
  run_feed(host, {.request = "once", .deadline = now() + seconds},
           [&](GpuReadings readings) { result = std::move(readings); });
  return result;
}

NvmlFeed::NvmlFeed(const Host& host, double timeout) {
  thread_ = std::thread([this, host, timeout] {
    // The worker's rests between readings count towards its last call.
    const double patience = timeout + stale_seconds;
    const WorkerJob job{.deadline = now() + patience, .seconds_per_call = patience, .stop = &stop_};
    auto stuck = run_feed(host, job, [this](GpuReadings readings) { receive(std::move(readings)); });
    const std::lock_guard lock(mutex_);
    stuck_ = std::move(stuck);
  });
}

NvmlFeed::~NvmlFeed() {
  stop_ = true;
  thread_.join();
}

void NvmlFeed::receive(GpuReadings readings) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < std::min(readings.size(), newest_.size()); ++i) {
    Gauge& busy = readings[i].load.busy;
    if (const Gauge& before = newest_[i].load.busy; busy && before) busy = (*before * merged_ + *busy) / (merged_ + 1);
  }
  newest_ = std::move(readings);
  ++merged_;
  heard_ = now();
}

GpuReadings NvmlFeed::take() {
  const std::lock_guard lock(mutex_);
  merged_ = 0;
  return now() - heard_ < stale_seconds ? newest_ : GpuReadings{};
}

std::optional<StuckCall> NvmlFeed::stuck_call() {
  const std::lock_guard lock(mutex_);
  return stuck_;
}

}  // namespace gpudoctor
