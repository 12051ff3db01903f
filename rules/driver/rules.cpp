#include "rules/driver/rules.hpp"
#include "rules/causes.hpp"

namespace gpudoctor {

std::vector<Rule> driver_rules() {
  return {{cause::driver_missing, nvidia_driver_missing},
          {cause::driver_missing, other_driver_missing},
          {cause::driver_missing, windows_driver_missing},
          {cause::driver_not_loaded, windows_driver_stopped},
          {cause::driver_not_loaded, nvidia_not_loaded},
          {cause::driver_not_loaded, amdgpu_not_loaded},
          {cause::driver_not_loaded, built_for_other_kernel},
          {cause::driver_secure_boot, secure_boot_refuses},
          {cause::driver_wrong_module, wrong_module},
          {cause::driver_library_mismatch, library_mismatch},
          {cause::driver_library_mismatch, listed_library_differs},
          {cause::driver_stub, stub_loaded},
          {cause::driver_compat_misuse, compat_misused},
          {cause::driver_unsupported_gpu, nvidia_gpu_unsupported},
          {cause::driver_fabric_manager, fabric_manager_down},
          {cause::driver_uvm, uvm_broken},
          {cause::driver_unresponsive, driver_unresponsive},
          {cause::driver_init_failed, cuda_init_failed},
          {cause::driver_init_failed, needs_no_fabric},
          {cause::driver_broken_library, library_broken},
          {cause::driver_confidential_not_ready, confidential_not_ready},
          {cause::driver_slow_start, slow_start}};
}

}  // namespace gpudoctor
