#include "engine/programs.hpp"

#include <utility>

#include "actions/service.hpp"

namespace gpudoctor {
namespace {

struct Trouble {
  bool fails = false;
  bool is_undecided = false;
  int notes = 0;
  auto operator<=>(const Trouble&) const = default;
};

Trouble trouble_of(const System& facts, const std::string& program, std::span<const Rule> rules) {
  Trouble trouble;
  for (const Rule& rule : rules) {
    const Outcome outcome = rule.judge(facts);
    for (const RawFinding& draft : outcome.findings) {
      if (draft.framework != program) continue;
      trouble.fails = trouble.fails || severity_of(draft) != Severity::info;
      ++trouble.notes;
    }
    trouble.is_undecided =
        trouble.is_undecided || find_by(outcome.undecided_reasons, &UndecidedReason::framework, program);
  }
  return trouble;
}

// Of builds that all fail, the likeliest is the one to repair.
bool is_better(const Trouble& other, const Trouble& best) { return !other.fails && other < best; }

}  // namespace

System resolve_with_best_builds(Facts facts, std::span<const Rule> rules) {
  System system = resolve(std::move(facts));
  for (Program& program : system.programs) {
    if (program.other_builds.empty()) continue;
    std::vector<Program> others = std::exchange(program.other_builds, {});
    Trouble best = trouble_of(system, program.name, rules);
    for (Program& other : others) {
      if (best == Trouble{}) break;
      std::swap(program, other);
      const Trouble trouble = trouble_of(system, program.name, rules);
      if (is_better(trouble, best)) {
        best = trouble;
      } else {
        std::swap(program, other);
      }
    }
  }
  return system;
}

void fit_to_program(const System& facts, RawFinding& draft) {
  const Program* program = find_program(facts, draft.framework);
  if (!program) return;
  if (severity_of(draft) > program->worst) draft.as(program->worst);
  if (!program->installed || !program->installed->service) return;
  for (Remedy& remedy : draft.remedies) {
    auto lasting = for_service(facts, *program->installed, remedy.action);
    if (!lasting) continue;
    remedy = {in_a_row({remedy.text, say("engine.in-service").with("unit", program->installed->service->unit)}),
              *lasting};
  }
}

}  // namespace gpudoctor
