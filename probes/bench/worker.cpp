#include <algorithm>

#include "probes/apis/apis.hpp"
#include "probes/bench/sensors.hpp"
#include "probes/bench/suite.hpp"

namespace gpudoctor {

void kernels_worker(const std::string& request) {
  const auto job = from_json<KernelJob>(request);
  try {
    const std::unique_ptr<KernelBackend> device = std::ranges::find(apis(), job.api, &Api::name)->open(job);
    Suite(job, *device, open_sensors(job), publish<BenchEvent>).run();
  } catch (const CannotMeasure& error) {
    publish(BenchEvent{.unmeasured = Unmeasured{job.device, job.api, {}, error.reason, error.what()}});
  }
}

}  // namespace gpudoctor
