#include "rules/access/rules.hpp"
#include "rules/causes.hpp"

namespace gpudoctor {

std::vector<Rule> access_rules() {
  return {{cause::access_permission, nvidia_permission},
          {cause::access_permission, render_permission},
          {cause::access_hidden_by_env, cuda_mask_hides},
          {cause::access_hidden_by_env, rocm_mask_hides},
          {cause::access_hidden_by_env, scheduler_gave_none},
          {cause::access_bad_index, mask_names_missing_gpu},
          {cause::access_busy, gpu_busy}};
}

}  // namespace gpudoctor
