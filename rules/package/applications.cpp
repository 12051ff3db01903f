// Programs whose files may be in order, and whose settings or needs keep them from the GPU.
#include "actions/resolver.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/package/package.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

Outcome switched_off(const System& facts, const Program& program) {
  if (!program.off_until || has_card_for(facts, program) == false) return not_applicable();
  const auto& [name, value] = *program.off_until;
  const auto worded = [&, name = name](const char* key) {
    return say_of(program, key).with("name", name).with("backend", backend_label(program));
  };
  RawFinding draft = finding_about(facts, program, cause::workload_on_cpu)
                         .as(Severity::error)
                         .titled(worded(value ? "program.needs-variable.title" : "program.variable-forbids.title"))
                         .explained(say("program.switched-off"))
                         .because(worded("program.has-back-end"), program.source);
  cite_variable(draft, facts, name);
  return value ? draft.fix(worded("program.set-variable"), set_variable(name, *value))
               : draft.fix(say("access.unset").with("name", name), unset_variable(name));
}

// That is no fault in itself, and it is what the user asked.
Outcome shows_no_gpu_code(const System& facts, const Program& program) {
  if (!program.installed || program.backend != Backend::cpu || !program.gpu_optional || program.known ||
      program.unread || !program.named)
    return not_applicable();
  return finding_about(facts, program, cause::package_cpu_build)
      .as(Severity::info)
      .titled(say_of(program, "program.no-gpu-code.title"))
      .explained(say("program.no-gpu-code"))
      .because(say_of(program, "package.no-gpu-code"), program.source)
      .fix(say("program.name-another"));
}

// The toolkit's stub, which a build may leave on its own search path.
Outcome loads_stub(const System& facts, const Program& program) {
  const NeededLibrary* stub = find_where(program.libraries, [](const NeededLibrary& one) {
    return is_libcuda(one.name) && contains(one.path.value_or(""), "/stubs/");
  });
  const bool is_the_shells = stub && stub->via != FoundVia::rpath && stub->via != FoundVia::runpath &&
                             program.installed && !program.installed->variables;
  if (!program.installed || !stub || is_the_shells || has_card_for(facts, program) == false) return not_applicable();
  return finding_about(facts, program, cause::driver_stub)
      .because(say_of(program, "program.loads-stub"), *stub->path)
      .fix(say_of(program, "program.avoid-stub").with("folder", stub->folder.value_or("")));
}

Outcome option_chooses_cpu(const System& facts) {
  Outcome outcome;
  for (const InstalledProgram& program : facts.installed()) {
    if (!program.cpu_option || facts.compute_cards.empty()) continue;
    const auto worded = [&](const char* key) {
      return say(key).with("package", package_title(program.name)).with("name", *program.cpu_option);
    };
    outcome += finding_about(facts, program, cause::workload_on_cpu)
                   .as(Severity::error)
                   .titled(worded("program.variable-forbids.title"))
                   .explained(say("program.switched-off"))
                   .because(quote(*program.cpu_option), program.cpu_option)
                   .fix(worded("program.remove-option").with("file", program.cpu_option.source));
  }
  return outcome;
}

Outcome lacks_its_framework(const System& facts) {
  Outcome outcome;
  for (const InstalledProgram& program : facts.installed()) {
    for (const std::string& name : program.kind == ProgramKind::folder ? program.uses : Strings{}) {
      if (find_program(facts, name) || !facts.python.distributions) continue;
      const auto worded = [&](const char* key) {
        return say(key).with("package", package_title(program.name)).with("framework", package_title(name));
      };
      outcome += finding_about(facts, program, cause::package_wrong_python)
                     .titled(worded("program.lacks-framework.title"))
                     .explained(worded("program.lacks-framework"))
                     .because(say("program.not-installed").with("package", name), interpreter(facts))
                     .fix(install_gpu_build(facts, name));
    }
  }
  return outcome;
}

}  // namespace

std::vector<Rule> application_rules() {
  return {{cause::workload_on_cpu, each_program<switched_off>},
          {cause::workload_on_cpu, option_chooses_cpu},
          {cause::package_cpu_build, each_program<shows_no_gpu_code>},
          {cause::driver_stub, each_program<loads_stub>},
          {cause::package_wrong_python, lacks_its_framework}};
}

}  // namespace gpudoctor
