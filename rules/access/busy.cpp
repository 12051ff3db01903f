// Cards whose mode admits no further process.
#include <algorithm>

#include "rules/access/rules.hpp"
#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

// The MPS server holds an exclusive card in order to share it.
std::vector<GpuProcess> exclusive_holders(const System& facts, const NvmlDevice& card) {
  if (!card.compute_mode.is(ComputeMode::exclusive) || !facts.gpu_users_are_others) return {};
  std::vector<GpuProcess> holders = card.state.processes.value_or({});
  if (std::ranges::any_of(holders, [](const GpuProcess& one) { return contains(one.name, "cuda-mps"); })) return {};
  std::erase_if(holders, [](const GpuProcess& process) { return !process.compute; });
  return holders;
}

Outcome judge_admission(const System& facts, const Device& card) {
  const NvmlDevice* managed = nvml_view(facts, card);
  const CudaDevice* opened = cuda_view(facts, card);
  const auto smi = [&](const Strings& options) {
    return on_linux_host(facts, configure_card(card.pci_address, options));
  };
  RawFinding draft = finding(cause::access_busy).about(card);
  if (managed && managed->mig_enabled.is(true) && managed->mig_instances.is(0) && !opened) {
    draft.titled(say("access.mig-empty")).because(say("access.mig-on"), managed->mig_enabled);
    return draft.fix(say("access.mig-fix"), smi({"-mig", "0"}));
  }
  if (managed && managed->compute_mode.is(ComputeMode::prohibited)) {
    draft.because(say("access.prohibited"), managed->compute_mode);
    return draft.fix(say("access.allow-compute"), smi({"-c", "DEFAULT"}));
  }
  if (opened && opened->context_status.is(0)) return pass();
  const auto holders = managed ? exclusive_holders(facts, *managed) : std::vector<GpuProcess>();
  const bool refused = opened && opened->context_status.is(cuda_error::device_unavailable);
  // A holder refuses a context, and is no reason for CUDA not to start.
  const Fact<int>& started = facts.nvidia.cuda.status;
  if (!holders.empty() && (started.value_or(0) != 0 || is_unreadable(started))) return not_applicable();
  if (holders.empty() && !refused) {
    if (!managed) return not_applicable();
    if (managed->compute_mode.is(ComputeMode::exclusive) && !managed->state.processes)
      return undecided(managed->state.processes);
    return managed->compute_mode ? pass() : undecided(managed->compute_mode);
  }

  if (managed && managed->compute_mode.is(ComputeMode::exclusive)) {
    draft.because(say("access.exclusive"), managed->compute_mode);
  } else {
    draft.likely({cause::driver_uvm, cause::hardware_fault});
  }
  for (const GpuProcess& holder : holders) {
    draft.because(say("access.holder").with("pid", holder.pid).with("name", holder.name), managed->state.processes);
  }
  if (refused) cite_cuda_failure(draft, opened->context_status, "cuDevicePrimaryCtxRetain");
  return draft.fix(say("access.wait-or-share"), smi({"-c", "DEFAULT"}));
}

}  // namespace

Outcome gpu_busy(const System& facts) {
  Outcome outcome;
  bool one_is_free = false;
  for (const Device* card : gpus(facts, Vendor::nvidia)) {
    if (is_masked_out(facts, *card)) continue;
    const Outcome judged = judge_admission(facts, *card);
    one_is_free = one_is_free || (judged.findings.empty() && card->usable);
    outcome += judged;
  }
  for (RawFinding& draft : outcome.findings) draft.as(one_is_free ? Severity::warning : Severity::error);
  return outcome;
}

}  // namespace gpudoctor
