#pragma once

#include "model/facts.hpp"
#include "os/host.hpp"
#include "probes/bench/job.hpp"

namespace gpudoctor {

// One way to run kernels on a device.
struct Route {
  KernelJob job;  // with no tests yet
  Environment environment;
  std::string library;
  std::optional<Account> owner = {};  // of that library, where root may not load it
};

// With what the facts say of the device.
KernelJob job_for(const Facts& facts, const Device& device, const std::string& api);
// The most direct first, and one for each API.
std::vector<Route> routes_to(const Host& host, const Facts& facts, const Device& device);

// The card's load before we touch it.
GpuState state_at_rest(const Host& host, const Facts& facts, const Device& device);
// What shows that another program computes on the card, if anything does.
std::optional<std::string> sign_of_use(const Facts& facts, const Device& device, const GpuState& at_rest);

}  // namespace gpudoctor
