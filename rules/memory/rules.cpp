#include "rules/memory/rules.hpp"

#include <algorithm>

#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"

namespace gpudoctor {
namespace {

// A desktop or a neighbour's small job leaves more than a quarter.
constexpr double crowded_share = 0.75;
constexpr std::size_t most_holders_shown = 5;

void cite_holders(RawFinding& draft, const Fact<std::vector<GpuProcess>>& processes) {
  std::vector<GpuProcess> holders = processes.value_or({});
  if (processes && holders.empty()) draft.because(say("memory.unseen-holder"), processes);
  std::ranges::stable_sort(holders,
                           [](const GpuProcess& a, const GpuProcess& b) { return a.memory_bytes > b.memory_bytes; });
  holders.resize(std::min(holders.size(), most_holders_shown));
  for (const GpuProcess& holder : holders) {
    Message text = holder.memory_bytes ? say("memory.holder").with("size", format_bytes(*holder.memory_bytes))
                                       : say("memory.user");
    draft.because(std::move(text).with("pid", holder.pid).with("name", holder.name), processes);
  }
}

// On Grace only the processes' own figures tell theirs from the system's pages.
Fact<std::int64_t> memory_held(const NvmlDevice& card) {
  if (!is_on_grace(card)) return card.state.memory_used_bytes;
  return derive(card.state.processes, [](const std::vector<GpuProcess>& processes) {
    std::int64_t sum = 0;
    for (const GpuProcess& process : processes)
      sum += std::min(process.memory_bytes.value_or(0), std::int64_t{1} << 44);
    return std::optional(sum);
  });
}

bool crowds(const Fact<std::int64_t>& used, const NvmlDevice& card) {
  return used && card.memory_bytes.value_or(0) > 0 &&
         static_cast<double>(*used) >= crowded_share * static_cast<double>(*card.memory_bytes);
}

Outcome judge_free_memory(const System& facts, const Device& card) {
  const NvmlDevice* managed = nvml_view(facts, card);
  const CudaDevice* opened = cuda_view(facts, card);
  const bool no_room_for_context = opened && opened->context_status.is(cuda_error::out_of_memory);
  // Unified memory has no size of its own, and the other slices of a MIG card take nothing from this one.
  const bool comparable = managed && !card.integrated && !managed->mig_enabled.is(true);
  const Fact<std::int64_t> used = comparable ? memory_held(*managed) : Fact<std::int64_t>();
  const bool measured = comparable && used && managed->memory_bytes.value_or(0) > 0;
  if (!measured && !no_room_for_context) return comparable ? undecided(used, managed->memory_bytes) : not_applicable();
  const bool crowded = measured && crowds(used, *managed);
  if (!crowded && !no_room_for_context) {
    if (!crowds(managed->state.memory_used_bytes, *managed)) return pass();
    return undecided(say("memory.maybe-file-cache").with("used", format_bytes(*managed->state.memory_used_bytes)));
  }

  RawFinding draft = finding(cause::memory_held_by_others).about(card);
  if (measured) {
    draft.because(
        say("memory.in-use").with("used", format_bytes(*used)).with("total", format_bytes(*managed->memory_bytes)),
        used);
    cite_holders(draft, managed->state.processes);
  }
  if (no_room_for_context)
    cite_cuda_failure(draft.as(Severity::error), opened->context_status, "cuDevicePrimaryCtxRetain");
  if (crowded) return draft;
  if (is_joined_to_cpu(facts, card)) word_as_shared_memory(draft, facts);
  return draft.likely({cause::driver_init_failed});
}

Outcome held_by_others(const System& facts) {
  Outcome outcome;
  if (!facts.gpu_users_are_others) return outcome;
  for (const Device* card : gpus(facts, Vendor::nvidia)) {
    if (!is_masked_out(facts, *card)) outcome += judge_free_memory(facts, *card);
  }
  return outcome;
}

}  // namespace

RawFinding& word_as_shared_memory(RawFinding& draft, const System& facts) {
  draft.titled(say("memory.shared-is-full")).explained(say("memory.shared-is-full-why"));
  return draft.fix(say("memory.drop-caches"),
                   on_linux_host(facts, run({"sync"}) + write_file({"/proc/sys/vm/drop_caches", "3"})));
}

std::vector<Rule> memory_rules() { return {{cause::memory_held_by_others, held_by_others}}; }

}  // namespace gpudoctor
