// What came of really importing a framework, under --deep.
#include <algorithm>

#include "rules/causes.hpp"
#include "rules/package/package.hpp"
#include "rules/package/program.hpp"

namespace gpudoctor {
namespace {

constexpr const char* import_source = "--deep";

RawFinding with_last_output(RawFinding draft, const ImportTest& trial) {
  constexpr std::size_t most_lines = 4;
  const std::size_t first = trial.output.size() - std::min(most_lines, trial.output.size());
  for (std::size_t line = first; line < trial.output.size(); ++line)
    draft.because(quote(trial.output[line]), import_source);
  if (trial.error) draft.because(quote(*trial.error), import_source);
  return draft;
}

Outcome failed_import(const System& facts, const Program& framework) {
  const ImportTest& trial = *framework.trial;
  if (contains(trial.error.value_or(""), "SIGILL"))
    return with_last_output(finding_about(facts, framework, cause::package_cpu_isa), trial);
  const std::string python = interpreter(facts);
  // Where the import went well, importing again would show nothing.
  const Action action = trial.version ? inspect({"gpudoctor", "check", "--deep", "--json", "--python", python})
                                      : inspect({python, "-c", "import " + framework.name});
  return with_last_output(finding_about(facts, framework, cause::package_fails_to_run), trial)
      .titled(say_of(framework, "package.fails-to-run.title"))
      .fix(say("package.see-whole-error"), action);
}

Outcome imported_without_gpu(const System& facts, const Program& framework) {
  if (framework.backend == Backend::cpu || framework.gpu_optional || has_card_for(facts, framework) != true)
    return pass();
  return with_last_output(finding_about(facts, framework, cause::workload_on_cpu), *framework.trial)
      .as(Severity::error)
      .titled(say_of(framework, "package.sees-no-gpu.title"))
      .explained(say("package.sees-no-gpu"))
      .because(say_of(framework, "package.sees-no-gpu.title"), import_source)
      .fix(say("package.read-its-output"));
}

Outcome tried(const System& facts, const Program& framework) {
  if (!framework.trial) return not_applicable();
  switch (framework.trial->result) {
    case ImportResult::ran_on_gpu:
      return pass();
    case ImportResult::cpu_only:
      return imported_without_gpu(facts, framework);
    case ImportResult::timed_out:
      return undecided(say_of(framework, "package.trial-timed-out"));
    case ImportResult::not_run:
      return undecided(absent(Absence::untrusted, framework.trial->error.value_or(framework.source)));
    case ImportResult::wrong_result:
      return finding_about(facts, framework, cause::hardware_wrong_results)
          .because(say_of(framework, "package.wrong-result"), import_source)
          .likely({cause::package_arch_missing, cause::rocm_bad_override});
    case ImportResult::failed:
    case ImportResult::crashed:
      break;
  }
  return failed_import(facts, framework);
}

// Only the framework itself knows which instructions it was compiled without.
Outcome unused_instructions(const System& facts, const Program& framework) {
  for (const std::string& line : framework.trial ? framework.trial->output : Strings{}) {
    if (contains(line, "rebuild TensorFlow with") || contains(line, "was not compiled to use")) {
      return finding_about(facts, framework, cause::package_cpu_isa_unused).because(quote(line), import_source);
    }
  }
  return not_applicable();
}

}  // namespace

std::vector<Rule> import_test_rules() {
  return {{cause::package_fails_to_run, each_program<tried>},
          {cause::package_cpu_isa_unused, each_program<unused_instructions>}};
}

}  // namespace gpudoctor
