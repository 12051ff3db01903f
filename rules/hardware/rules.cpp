#include "rules/hardware/rules.hpp"
#include "rules/causes.hpp"

namespace gpudoctor {

std::vector<Rule> hardware_rules() {
  return {{cause::hardware_no_gpu, no_gpu},
          {cause::hardware_fault, hardware_fault},
          {cause::hardware_throttled, throttled_at_rest},
          {cause::hardware_throttled, unlicensed_vgpu},
          {cause::hardware_pcie_degraded, link_at_rest},
          {cause::hardware_integrated_selected, integrated_selected},
          {cause::hardware_no_fp64, lacks_fp64}};
}

}  // namespace gpudoctor
