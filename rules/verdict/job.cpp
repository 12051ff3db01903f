// A sound machine is no verdict on a job.
#include "rules/causes.hpp"
#include "rules/verdict/verdict.hpp"
#include "rules/workload/server.hpp"
#include "rules/workload/stall.hpp"

namespace gpudoctor {

Verdict verdict_on_job(const Diagnosis& diagnosis) {
  const Workload& job = diagnosis.facts.workload.value();
  // The user ends a job with SIGINT or SIGTERM.
  const int status = job.exit_status.value_or(0);
  if (status != 0 && status != 130 && status != 143)
    return unproven(Verdict::Proof::lacking, say("verdict.job-failed").with("status", status));
  if (is_server(job) && job.gpu_worked && has(diagnosis.passed, cause::memory_partial_offload)) {
    return {Verdict::Proof::shown, say("verdict.server-on-gpu")
                                       .with("package", program_of(job)->title)
                                       .with("busy", whole_percent(1 - job.idle_share.value_or(0)))
                                       .with("cores", fixed(job.machine.job_cores.value_or(0), 1))};
  }
  if (has(diagnosis.passed, cause::workload_data_loader_bound)) {
    return {Verdict::Proof::shown, say("verdict.job-busy")
                                       .with("idle", cat(fixed(100 * job.idle_share.value_or(0), 0), '%'))
                                       .with("most", fixed(job.max_speedup.value_or(1), 1))};
  }
  for (const char* id : {cause::workload_data_loader_bound, cause::workload_on_cpu, cause::memory_partial_offload}) {
    const auto outcome = diagnosis.outcomes.find(id);
    if (outcome != diagnosis.outcomes.end() && !outcome->second.undecided_reasons.empty())
      return unproven(Verdict::Proof::lacking, outcome->second.undecided_reasons.front().reason);
  }
  return unproven(Verdict::Proof::lacking, say("absence.no-evidence"));
}

}  // namespace gpudoctor
