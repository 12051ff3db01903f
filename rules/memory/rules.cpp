#include "rules/memory/rules.hpp"

#include <algorithm>

#include "rules/causes.hpp"
#include "rules/driver/evidence.hpp"
#include "rules/hints.hpp"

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

Message in_use(std::int64_t used, const NvmlDevice& card) {
  return say("memory.in-use").with("used", format_bytes(used)).with("total", format_bytes(*card.memory_bytes));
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
    draft.because(in_use(*used, *managed), used);
    cite_holders(draft, managed->state.processes);
  }
  if (no_room_for_context)
    cite_cuda_failure(draft.as(Severity::error), opened->context_status, "cuDevicePrimaryCtxRetain");
  if (crowded) return draft;
  if (!pcie_link_of(facts, card)) word_as_shared_memory(draft, facts);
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

// A CUDA context and its libraries take up to about 2 GiB that a framework does not count as its own.
bool do_others_hold_most(const MemoryView& view) {
  const std::int64_t others = view.total_bytes - view.free_bytes - view.own_bytes;
  return others > std::min(std::max(view.total_bytes / 5 * 2, std::int64_t{2} << 30), view.total_bytes / 4 * 3);
}

RawEvidence own_share(const Fact<MemoryView>& view) {
  return evidence_at(say("memory.own-share")
                         .with("own", format_bytes(view->own_bytes))
                         .with("free", format_bytes(view->free_bytes))
                         .with("total", format_bytes(view->total_bytes)),
                     view);
}

Outcome memory_is_own(const System& facts) {
  const Fact<MemoryView>& view = facts.log.memory;
  return view && !do_others_hold_most(*view) ? Confirmation{hint::memory_is_own, {own_share(view)}} : not_applicable();
}

// A listing beside a failure may show the failing job itself.
Outcome may_be_held_by_others(const System& facts) {
  const Fact<MemoryView>& view = facts.log.memory;
  Outcome outcome;
  if (view && do_others_hold_most(*view))
    outcome.confirmations = {{hint::others_hold_memory, {own_share(view)}},
                             {hint::little_memory_left, {own_share(view)}}};
  if (const Event* full = find_event(facts, "card-is-full"))
    outcome += Confirmation{hint::little_memory_left, full->evidence};
  for (const NvmlDevice& card : facts.nvidia.nvml.devices.value_or({})) {
    const Fact<std::int64_t>& used = card.state.memory_used_bytes;
    if (!view && !is_on_grace(card) && crowds(used, card))
      outcome += Confirmation{hint::card_listed_as_full, {evidence_at(in_use(*used, card), used)}};
  }
  return outcome;
}

}  // namespace

RawFinding& word_as_shared_memory(RawFinding& draft, const System& facts) {
  draft.titled(say("memory.shared-is-full")).explained(say("memory.shared-is-full-why"));
  return draft.fix(say("memory.drop-caches"),
                   on_linux_host(facts, run({"sync"}) + write_file({"/proc/sys/vm/drop_caches", "3"})));
}

std::vector<Rule> memory_rules() {
  return {{cause::memory_held_by_others, held_by_others},
          {cause::memory_held_by_others, may_be_held_by_others},
          {cause::memory_exhausted, memory_is_own}};
}

}  // namespace gpudoctor
