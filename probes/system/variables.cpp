#include "base/resources.hpp"
#include "knowledge/applications.hpp"
#include "knowledge/packages.hpp"
#include "probes/collect.hpp"

namespace gpudoctor {

Environment variables_of_concern(const Host& host) {
  Strings allowed = words_of_data("probes/system/variables.txt");
  for (const GpuPackage& package : gpu_packages()) append(allowed, package.variables);
  for (const Application& known : applications()) append(allowed, known.variables);
  Environment variables;
  for (const std::string& name : allowed) {
    if (const auto value = host.variable(name)) variables[name] = *value;
  }
  return variables;
}

Fact<Environment> probe_variables(const Host& host) {
  if (!host.is_live()) return absent(Absence::not_collected, "environment");
  return {variables_of_concern(host), "environment"};
}

}  // namespace gpudoctor
