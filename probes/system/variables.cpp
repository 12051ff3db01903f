#include "base/resources.hpp"
#include "knowledge/packages.hpp"
#include "probes/collect.hpp"

namespace gpudoctor {

Fact<Environment> probe_variables(const Host& host) {
  if (!host.is_live()) return absent(Absence::not_collected, "environment");
  Strings allowed = words_of_data("probes/system/variables.txt");
  for (const GpuPackage& package : gpu_packages()) append(allowed, package.variables);
  Environment variables;
  for (const std::string& name : allowed) {
    if (const auto value = host.variable(name)) variables[name] = *value;
  }
  return {std::move(variables), "environment"};
}

}  // namespace gpudoctor
