#include "rules/package/program.hpp"

#include "knowledge/packages.hpp"
#include "rules/causes.hpp"

namespace gpudoctor {

Outcome for_each_program(const System& facts, Outcome (*judge)(const System&, const Program&)) {
  Outcome outcome;
  for (const Program& framework : facts.programs) {
    Outcome own = judge(framework.own_view && !framework.extends ? *framework.own_view : facts, framework);
    for (UndecidedReason& doubt : own.undecided_reasons) doubt.framework = framework.name;
    outcome += own;
  }
  return outcome;
}

RawFinding finding_about(const System& facts, const Program& framework, std::string cause_id) {
  if (framework.installed) return finding_about(facts, *framework.installed, std::move(cause_id));
  return finding(std::move(cause_id)).about(facts.python, framework.extends.value_or(framework.name));
}

RawFinding finding_about(const System& facts, const InstalledProgram& program, std::string cause_id) {
  RawFinding draft = finding(std::move(cause_id)).about(facts.python, program.name);
  if (program.kind != ProgramKind::python) draft.subject = program.path;
  return draft;
}

Message say_of(const Framework& framework, std::string key) {
  return say(std::move(key)).with("package", package_title(framework.name)).with("version", framework.version);
}

std::string backend_label(const Framework& framework) {
  const std::string title = framework.backend ? backend_title(*framework.backend) : "?";
  return framework.runtime_version ? cat(title, ' ', *framework.runtime_version) : title;
}

bool uses_only_encoder(const Framework& program) {
  return program.architectures.empty() &&
         std::ranges::any_of(program.libraries, [](const NeededLibrary& one) { return is_encoder_library(one.name); });
}

bool decides_gpu_use(std::string_view cause_id) {
  return has({cause::package_cpu_build, cause::package_arch_missing, cause::package_fails_to_run, cause::driver_too_old,
              cause::library_missing, cause::opencl_no_platform, cause::opencl_no_gpu_device, cause::vulkan_no_driver},
             cause_id);
}

}  // namespace gpudoctor
