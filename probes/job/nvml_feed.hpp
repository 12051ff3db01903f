// NVIDIA's GPUs, read again and again by a worker, so that a driver that hangs holds up nothing else.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "model/system.hpp"
#include "os/host.hpp"
#include "probes/job/gpu_reading.hpp"

namespace gpudoctor {

// With an empty request it goes on for ever; with any other it reads once.
void nvml_feed_worker(const std::string& request);

// Nothing if NVML does not answer in time. Starts no thread.
GpuReadings read_nvml_once(const Host& host, double seconds);

class NvmlFeed {
 public:
  NvmlFeed(const Host& host, double timeout);
  ~NvmlFeed();

  // The newest readings, with `busy` as the mean since the last call. Nothing once they are stale.
  GpuReadings take();
  // The call that crashed, or did not return within the timeout.
  std::optional<StuckCall> stuck_call();

 private:
  void receive(GpuReadings readings);

  std::mutex mutex_;
  GpuReadings newest_;
  int merged_ = 0;
  double heard_ = 0;
  std::optional<StuckCall> stuck_;
  std::atomic<bool> stop_ = false;
  std::thread thread_;
};

}  // namespace gpudoctor
