#include "rules/package/program.hpp"

#include "knowledge/packages.hpp"
#include "rules/causes.hpp"

namespace gpudoctor {

Outcome for_each_program(const System& facts, Outcome (*judge)(const System&, const Program&)) {
  Outcome outcome;
  for (const Program& framework : facts.programs) {
    Outcome own = judge(facts, framework);
    for (UndecidedReason& doubt : own.undecided_reasons) doubt.framework = framework.name;
    outcome += own;
  }
  return outcome;
}

RawFinding finding_about(const System& facts, const Framework& framework, std::string cause_id) {
  return finding(std::move(cause_id)).about(facts.python, framework.extends.value_or(framework.name));
}

Message say_of(const Framework& framework, std::string key) {
  return say(std::move(key)).with("package", package_title(framework.name)).with("version", framework.version);
}

std::string backend_label(const Framework& framework) {
  const std::string title = framework.backend ? backend_title(*framework.backend) : "?";
  return framework.runtime_version ? cat(title, ' ', *framework.runtime_version) : title;
}

bool decides_gpu_use(std::string_view cause_id) {
  return has({cause::package_cpu_build, cause::package_arch_missing, cause::package_fails_to_run, cause::driver_too_old,
              cause::library_missing, cause::opencl_no_platform, cause::opencl_no_gpu_device},
             cause_id);
}

}  // namespace gpudoctor
