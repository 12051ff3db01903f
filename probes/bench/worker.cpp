#include "probes/apis/worker.hpp"

#include "probes/bench/backends/backends.hpp"
#include "probes/bench/sensors.hpp"
#include "probes/bench/suite.hpp"

namespace gpudoctor {
namespace {

std::unique_ptr<KernelBackend> open_backend(const KernelJob& job) {
  const DeviceTraits known{true, job.threads, job.cache_bytes, job.spare_bytes};
  if (job.api == "native") return open_native(known, native_kernels().front());
  if (job.api == "opencl") return open_opencl(job.platform, job.ordinal, known);
  return open_cuda(job.ordinal, [](int status) { publish(BenchEvent{.context_status = status}); });
}

}  // namespace

void kernels_worker(const std::string& request) {
  const auto job = from_json<KernelJob>(request);
  try {
    const std::unique_ptr<KernelBackend> device = open_backend(job);
    Suite(job, *device, open_sensors(job), publish<BenchEvent>).run();
  } catch (const CannotMeasure& error) {
    publish(BenchEvent{.unmeasured = Unmeasured{job.device, job.api, {}, error.reason, error.what()}});
  }
}

}  // namespace gpudoctor
