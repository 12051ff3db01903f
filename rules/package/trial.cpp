// What came of really importing a framework, under --deep.
#include <algorithm>

#include "rules/install/command.hpp"
#include "rules/package/package.hpp"
#include "rules/package/stack.hpp"

namespace gpudoctor {
namespace {

constexpr const char* trial_source = "--deep";

Draft with_last_output(Draft draft, const Trial& trial) {
  constexpr std::size_t most_lines = 4;
  const std::size_t first = trial.output.size() - std::min(most_lines, trial.output.size());
  for (std::size_t line = first; line < trial.output.size(); ++line)
    draft.because(quote(trial.output[line]), trial_source);
  if (trial.error) draft.because(quote(*trial.error), trial_source);
  return draft;
}

Outcome failed_trial(const Facts& facts, const Installed& framework) {
  const Trial& trial = *framework.trial;
  if (contains(trial.error.value_or(""), "SIGILL"))
    return with_last_output(finding_about(facts, framework, "package.cpu-isa"), trial);
  const std::string python = program_for_shell(facts, facts.python.executable.value_or("python"));
  // Where the import went well, importing again would show nothing.
  const std::string command = trial.version ? "gpudoctor check --deep --json --python " +
                                                  quote_for_shell(facts, facts.python.executable.value_or("python"))
                                            : cat(python, " -c ", quote_for_shell(facts, "import " + framework.name));
  return with_last_output(finding_about(facts, framework, "package.fails-to-run"), trial)
      .titled(say_of(framework, "package.fails-to-run.title"))
      .fix(say("package.see-whole-error"), command);
}

Outcome trial_without_gpu(const Facts& facts, const Installed& framework) {
  if (framework.backend == Backend::cpu || framework.gpu_optional || has_card_for(facts, framework) != true)
    return pass();
  return with_last_output(finding_about(facts, framework, "workload.on-cpu"), *framework.trial)
      .as(Severity::error)
      .titled(say_of(framework, "package.sees-no-gpu.title"))
      .explained(say("package.sees-no-gpu"))
      .because(say_of(framework, "package.sees-no-gpu.title"), trial_source)
      .fix(say("package.read-its-output"));
}

Outcome tried(const Facts& facts, const Installed& framework) {
  if (!framework.trial) return not_applicable();
  switch (framework.trial->result) {
    case TrialResult::ran_on_gpu:
      return pass();
    case TrialResult::cpu_only:
      return trial_without_gpu(facts, framework);
    case TrialResult::timed_out:
      return undecided(say_of(framework, "package.trial-timed-out"));
    case TrialResult::not_run:
      return undecided(absent(Absence::untrusted, framework.trial->error.value_or(framework.source)));
    case TrialResult::wrong_result:
      return finding_about(facts, framework, "hardware.wrong-results")
          .because(say_of(framework, "package.wrong-result"), trial_source)
          .likely({"package.arch-missing", "rocm.bad-override"});
    case TrialResult::failed:
    case TrialResult::crashed:
      break;
  }
  return failed_trial(facts, framework);
}

// Only the framework itself knows which instructions it was compiled without.
Outcome unused_instructions(const Facts& facts, const Installed& framework) {
  for (const std::string& line : framework.trial ? framework.trial->output : Strings{}) {
    if (contains(line, "rebuild TensorFlow with") || contains(line, "was not compiled to use")) {
      return finding_about(facts, framework, "package.cpu-isa-unused").because(quote(line), trial_source);
    }
  }
  return not_applicable();
}

}  // namespace

std::vector<Rule> trial_rules() {
  return {{"package.fails-to-run", each_framework<tried>},
          {"package.cpu-isa-unused", each_framework<unused_instructions>}};
}

}  // namespace gpudoctor
