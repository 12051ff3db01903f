#include "probes/job/attribution.hpp"

#include <algorithm>

namespace gpudoctor {
namespace {

constexpr double negligible_load = 0.03;
// A desktop stays under this, and so does the error of sampled shares.
constexpr double notable_load = 0.3;

struct ClientSums {
  double own = 0;
  double others = 0;
  double others_memory = 0;
};

// For a GPU that the job is on. Returns whether its share is known.
bool split_load(GpuLoad& load, double busy, ClientShares shares, const ClientSums& sums, bool alone) {
  if (shares == ClientShares::counted) {
    load.job = std::min(sums.own, 1.0);
    load.others = std::max(0.0, busy - sums.own);
    return true;
  }
  load.job = busy;
  if (shares == ClientShares::unknown) return alone;
  load.others = std::min(sums.others, busy);
  // The device's own figure is the finer one.
  if (sums.others > negligible_load) load.job = std::min(busy, std::max(sums.own, busy - sums.others));
  return sums.own == 0 || busy - sums.own - sums.others < notable_load;
}

}  // namespace

bool Attribution::shows_news(const GpuReadings& readings) const {
  return std::ranges::any_of(readings, [this](const GpuReading& reading) {
    const auto is_new = [this](const GpuClient& client) { return !owners_.contains(client.pid); };
    if (!reading.clients.empty()) return std::ranges::any_of(reading.clients, is_new);
    return reading.load.busy > 0.0 && busy_without_job_.contains(reading.pci_address) &&
           lookup(last_busy_, reading.pci_address) == 0.0;
  });
}

void Attribution::place_clients(const GpuReadings& readings, const JobPresence& job) {
  std::map<int, Owner> owners;
  for (const GpuReading& reading : readings) {
    for (const GpuClient& client : reading.clients) {
      const bool could_be_job = job.near_gpu && client.compute && !job.strangers.contains(client.pid);
      const Owner known = lookup(owners_, client.pid).value_or(could_be_job ? Owner::unplaced : Owner::other);
      owners[client.pid] = job.members.contains(client.pid) ? Owner::job : known;
      ids_match_ = ids_match_ || job.members.contains(client.pid);
    }
  }
  for (auto& [pid, owner] : owners) {
    if (ids_match_ && owner == Owner::unplaced) owner = Owner::other;
  }
  // A driver that falls silent has not lost its clients.
  if (!readings.empty()) owners_ = std::move(owners);
}

AttributedGpu Attribution::attribute(const GpuReading& reading, const JobPresence& job, bool crowded) {
  AttributedGpu gpu{reading};
  ClientSums sums;
  for (const GpuClient& client : reading.clients) {
    const Owner owner = owners_.at(client.pid);
    if (owner == Owner::other) {
      sums.others += client.share;
      sums.others_memory += client.memory_bytes;
      if (client.compute || client.share > negligible_load) gpu.other_pids.push_back(client.pid);
      continue;
    }
    sums.own += client.share;
    gpu.contact = std::max(gpu.contact, owner == Owner::job ? GpuContact::listed : GpuContact::inferred);
    if (owner == Owner::job) gpu.own_pids.push_back(client.pid);
  }
  GpuLoad& load = gpu.reading.load;
  load.others_memory_bytes = sums.others_memory;
  if (!load.busy) return gpu;
  const double busy = *load.busy;
  last_busy_[reading.pci_address] = busy;
  if (!job.near_gpu) busy_without_job_[reading.pci_address] = busy;

  if (gpu.contact != GpuContact::none) {
    const bool known = split_load(load, busy, reading.shares, sums, gpu.other_pids.empty());
    load.unattributed = !known || (crowded && gpu.contact == GpuContact::inferred) ? 1 : 0;
  } else if (reading.clients.empty() && job.near_gpu && !ids_match_ && busy > 0) {
    gpu.contact = GpuContact::inferred;
    load.job = busy;
    load.unattributed = busy_without_job_[reading.pci_address] > notable_load ? 1 : 0;
  } else {
    load.job = 0;
    load.others = busy;
  }
  return gpu;
}

std::vector<AttributedGpu> Attribution::attribute(const GpuReadings& readings, const JobPresence& job) {
  place_clients(readings, job);
  const auto unplaced =
      std::ranges::count_if(owners_, [](const auto& entry) { return entry.second == Owner::unplaced; });
  std::vector<AttributedGpu> gpus;
  gpus.reserve(readings.size());
  for (const GpuReading& reading : readings)
    gpus.push_back(attribute(reading, job, static_cast<std::size_t>(unplaced) > job.ranks));
  return gpus;
}

}  // namespace gpudoctor
