#include "probes/apis/apis.hpp"
#include "probes/bench/sensors.hpp"
#include "probes/bench/suite.hpp"

namespace gpudoctor {

void kernels_worker(const std::string& request) {
  const auto job = from_json<KernelJob>(request);
  try {
    const auto device = find_by(apis(), &Api::name, job.api)->open(job);
    run_suite(job, *device, open_sensors(job), publish<BenchEvent>);
  } catch (const CannotMeasure& error) {
    publish(BenchEvent{.unmeasured = Unmeasured{job.device, job.api, {}, error.reason, error.what()}});
  }
}

}  // namespace gpudoctor
