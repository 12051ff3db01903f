#include "rules/hardware/performance/rules.hpp"

namespace gpudoctor {

std::vector<Rule> performance_rules() {
  return {{"hardware.wrong-results", kernels_wrong_results}, {"hardware.throttled", kernels_throttled},
          {"workload.gpu-shared", kernels_gpu_shared},       {"hardware.slow", kernels_slow},
          {"hardware.pcie-degraded", kernels_narrow_link},   {"workload.too-small", dense_too_small}};
}

}  // namespace gpudoctor
