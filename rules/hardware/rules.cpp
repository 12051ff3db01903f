#include "rules/hardware/rules.hpp"

namespace gpudoctor {

std::vector<Rule> hardware_rules() {
  return {{"hardware.no-gpu", no_gpu},
          {"hardware.fault", hardware_fault},
          {"hardware.throttled", throttled_at_rest},
          {"hardware.throttled", unlicensed_vgpu},
          {"hardware.pcie-degraded", link_at_rest},
          {"hardware.integrated-selected", integrated_selected},
          {"hardware.no-fp64", lacks_fp64}};
}

}  // namespace gpudoctor
