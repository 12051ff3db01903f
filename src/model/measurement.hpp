// What the kernels measured, and what the card did meanwhile.
#pragma once

#include "model/nvidia.hpp"

namespace gpudoctor {

struct Measurement {
  std::string device;
  std::string api;
  std::string test;
  std::optional<std::string> variant;  // pageable, pinned, sustained
  std::optional<double> value;         // never set for a wrong result
  std::string unit;
  bool verified = false;
  std::optional<double> peak;
  std::optional<double> spread;  // how far the median sample fell short of the best, 0 to 1
  std::optional<std::int64_t> buffer_bytes;
  std::optional<int> batch;  // of a dense step
  bool conclusive = false;   // warmed up, long and large enough to be held against the peak
  std::string detail;        // the kernel's shape, or the first wrong value
  GPUDOCTOR_FIELDS(device, api, test, variant, value, unit, verified, peak, spread, buffer_bytes, batch, conclusive,
                   detail)
};

GPUDOCTOR_ENUM(WhyUnmeasured, unsupported, busy, out_of_memory, out_of_time, failed)

struct Unmeasured {
  std::string device;
  std::string api;
  std::optional<std::string> test;  // else every test
  WhyUnmeasured reason = WhyUnmeasured::failed;
  std::string detail;
  GPUDOCTOR_FIELDS(device, api, test, reason, detail)
};

struct LoadSample {
  double seconds = 0;  // since the device was opened
  std::string test;
  std::optional<double> value;  // of the test's latest launch
  std::optional<int> clock_mhz;
  std::optional<int> temperature_c;
  std::optional<double> power_w;
  std::optional<Strings> clock_reasons;
  std::optional<int> link_width;
  std::optional<int> link_generation;
  GPUDOCTOR_FIELDS(seconds, test, value, clock_mhz, temperature_c, power_w, clock_reasons, link_width, link_generation)
};

// A device while our kernels ran on it.
struct DeviceLoad {
  std::string device;
  std::string api;
  std::optional<int> rated_clock_mhz;  // that the peak assumes
  GpuState before;
  GpuState latest;
  std::vector<LoadSample> samples;
  GPUDOCTOR_FIELDS(device, api, rated_clock_mhz, before, latest, samples)
};

struct DenseNetwork {
  std::vector<int> widths;
  int batch = 32;
  GPUDOCTOR_FIELDS(widths, batch)
};

struct Benchmark {
  std::vector<Unmeasured> unmeasured;
  std::vector<DeviceLoad> loads;
  std::optional<DenseNetwork> dense;
  std::optional<double> stress_seconds;
  bool interrupted = false;
  bool requested = false;  // measuring was the purpose of the run
  GPUDOCTOR_FIELDS(unmeasured, loads, dense, stress_seconds, interrupted, requested)
};

// The dense step of one device against the CPU's, in microseconds.
struct DenseRace {
  struct Lap {
    int batch;
    double cpu;
    double gpu;
  };
  std::string device;
  std::vector<Lap> laps;  // the batches that both ran, smallest first

  const Lap* at(int batch) const;
  // The batch from which the GPU wins every lap.
  std::optional<int> gpu_wins_from() const;
};

// Each device counts with its fastest API.
DenseRace race_against_cpu(const std::vector<Measurement>& measurements, const std::string& device);

}  // namespace gpudoctor
