#include "rules/package/package.hpp"

namespace gpudoctor {

// Of two faults that weigh the same, the earlier is fixed first.
std::vector<Rule> package_rules() {
  std::vector<Rule> all;
  for (const auto& rules : {conflict_rules(), installation_rules(), build_rules(), gpu_code_rules(), runtime_rules(),
                            pairing_rules(), application_rules(), theano_rules(), import_test_rules()}) {
    all.insert(all.end(), rules.begin(), rules.end());
  }
  return all;
}

}  // namespace gpudoctor
