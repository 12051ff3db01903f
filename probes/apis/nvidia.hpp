// What the probes of CUDA and NVML share. Each has a worker of its own, and no context is created.
#pragma once

#include <algorithm>

#include "probes/apis/vendor_library.hpp"
#include "probes/apis/worker.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {

// Cuda and Nvml have the same outline. What a stuck worker did not get to is absent for that reason.
template <class View>
std::vector<StuckCall> ask_driver(const Host& host, const std::string& name, VendorLibrary library, View& view,
                                  double deadline) {
  if (!host.is_live()) return {};
  // A worker would pass over such a copy and load another than the user's programs do.
  const auto [owner, why_untrusted] = clearance_to_load(host, library_names(library), nvidia_nodes());
  if (why_untrusted) {
    view = {*why_untrusted};
    view.status = *why_untrusted;
    view.devices = *why_untrusted;
    return {};
  }
  auto stuck =
      run_worker_into(view, {.name = name, .environment = host.environment(), .deadline = deadline, .owner = owner});
  if (!stuck) return {};
  stuck->library = view.library.value_or("");
  const Origin why = absent(stuck->how, stuck->call, stuck->detail);
  if (!view.library) view.library = why;
  if (!view.status) view.status = why;
  if (!view.devices) view.devices = why;
  return {*stuck};
}

// A library that loaded is sound, whatever its headers seemed to say. One that is cut short crashes the loader, which
// is no fault of the running driver.
inline void settle_broken(Facts& facts, const std::string& api, VendorLibrary which, Fact<std::string>& library) {
  auto& files = facts.nvidia.broken_libraries;
  const Strings names = library_names(which);
  const auto file = std::ranges::find_if(files, [&](const auto& one) { return has(names, one.name); });
  if (file == files.end()) {
    // The loader's words when it found only a 32-bit copy.
    if (library.detail.starts_with(names.front() + ": wrong ELF class")) library.absence = Absence::not_present;
  } else if (library) {
    files.erase(file);
  } else {
    library = absent(Absence::failed, file->path, file->reason);
    std::erase_if(facts.stuck_calls,
                  [&](const StuckCall& stuck) { return stuck.api == api && stuck.how == Absence::crashed; });
  }
}

}  // namespace gpudoctor
