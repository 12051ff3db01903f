// What the rest of the program knows of an API. Each folder here describes one.
#pragma once

#include "probes/apis/worker.hpp"
#include "probes/bench/backend.hpp"
#include "probes/bench/routes.hpp"

namespace gpudoctor {

// Any of the functions may be null.
struct Api {
  std::string name;
  bool slow = false;  // to load, and so asked only where it can change the answer
  // Runs beside the other probes, and so writes only its own part of the facts. Returns the calls that never came back.
  std::vector<StuckCall> (*probe)(const Host&, Facts&, double deadline) = nullptr;
  // After `probe`, once the other probes have ended too.
  void (*finish)(const Host&, Facts&) = nullptr;
  // Adds what it sees to the devices.
  void (*merge)(const Facts&, std::vector<Device>& cards, Device& cpu) = nullptr;
  // Notes their names in its own part of the facts, once they have them.
  void (*note_names)(Facts&, std::vector<Device>& cards, const Device& cpu) = nullptr;
  std::map<std::string_view, WorkerMain> workers = {};
  // The benchmark's way to a device, and, inside the worker, its back end.
  std::optional<Route> (*route)(const Host&, const Facts&, const Device&) = nullptr;
  std::unique_ptr<KernelBackend> (*open)(const KernelJob&) = nullptr;
};

const std::vector<Api>& apis();

}  // namespace gpudoctor
