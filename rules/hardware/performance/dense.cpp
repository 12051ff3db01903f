#include "rules/causes.hpp"
#include "rules/hardware/performance/rules.hpp"

namespace gpudoctor {
namespace {

Outcome judge_race(const DenseRace& race, const Device& gpu, int batch) {
  if (race.laps.empty()) return not_applicable();
  const DenseRace::Lap* lap = race.at(batch);
  if (!lap) return undecided(say("performance.batch-not-run").with("batch", batch));
  if (lap->gpu < lap->cpu) return pass();

  RawFinding draft =
      finding(cause::workload_too_small).about(gpu).titled(say("performance.cpu-wins").with("batch", batch));
  draft.because(say("performance.step").with("gpu", fixed(lap->gpu, 0)).with("cpu", fixed(lap->cpu, 0)),
                "bench --dense");
  if (const auto from = race.gpu_wins_from()) return draft.fix(say("performance.raise-batch").with("batch", *from));
  return draft.fix(say("performance.stay-on-cpu").with("batch", race.laps.back().batch));
}

}  // namespace

// One GPU that wins is enough: a laptop's integrated one need not.
Outcome dense_too_small(const System& facts) {
  if (!facts.benchmark.dense) return not_applicable();
  Outcome outcome;
  for (const Device* gpu : gpus(facts))
    outcome += judge_race(race_against_cpu(facts.measurements, gpu->name), *gpu, facts.benchmark.dense->batch);
  return outcome.passed ? pass() : outcome;
}

}  // namespace gpudoctor
