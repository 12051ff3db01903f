// Rules on what is installed in a Python environment, and on how it fits the machine.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// Each file's share of package_rules().
std::vector<Rule> conflict_rules();
std::vector<Rule> installation_rules();
std::vector<Rule> build_rules();
std::vector<Rule> runtime_rules();
std::vector<Rule> pairing_rules();
std::vector<Rule> gpu_code_rules();
std::vector<Rule> application_rules();
std::vector<Rule> theano_rules();
std::vector<Rule> import_test_rules();

}  // namespace gpudoctor
