#include "probes/apis/nvidia.hpp"
#include "probes/apis/opencl/opencl.hpp"
#include "probes/apis/worker.hpp"
#include "probes/bench/job.hpp"
#include "probes/job/nvml_feed.hpp"

namespace gpudoctor {

WorkerMain find_worker(std::string_view name) {
  static const std::map<std::string_view, WorkerMain> workers{
      {"cuda", cuda_worker},           {"kernels", kernels_worker},
      {"nvml", nvml_worker},           {"nvml-client", nvml_client_worker},
      {"nvml-feed", nvml_feed_worker}, {"opencl", opencl_worker},
  };
  const auto found = workers.find(name);
  return found == workers.end() ? nullptr : found->second;
}

}  // namespace gpudoctor
