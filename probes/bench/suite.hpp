#pragma once

#include "probes/bench/job.hpp"
#include "probes/bench/sampler.hpp"

namespace gpudoctor {

// Runs a job's tests on an open device, and tells the news of each.
class Suite {
 public:
  using Tell = std::function<void(const BenchEvent&)>;

  Suite(const KernelJob& job, KernelBackend& device, std::function<GpuState()> sensors, Tell tell);
  void run();

 private:
  void run_test(const Measurement& test);
  void run_stress();
  void run_dense();

  // Runs `work`, and tells why if it gives no figure. False in that case.
  bool attempt(Measurement test, const std::function<void()>& work);
  std::unique_ptr<TestSampler> start(const Measurement& test);
  std::unique_ptr<BenchTest> make_test(const Measurement& test, std::uint32_t width);
  std::uint32_t fastest_width(const Measurement& test, KernelSet set);
  Pace pace_of(const std::string& test) const;
  void observe(const Measurement& test, const TestSampler& sampler, double every_seconds);
  void tell_figure(Measurement test, const TestSampler& sampler, double rate);

  const KernelJob& job_;
  KernelBackend& device_;
  bool cpu_;
  std::function<GpuState()> sensors_;
  Tell tell_;
  double opened_;
  std::map<std::string, double> observed_;  // when, by test
};

}  // namespace gpudoctor
