#pragma once

#include "model/facts.hpp"
#include "os/process.hpp"

namespace gpudoctor {

// Which probes to run. The system, its PCI bus and the drivers' files are always read.
struct ProbeOptions {
  bool drivers = true;  // ask the APIs that load quickly
  bool slow_apis = true;
  bool toolkits = true;
  bool python = true;
  bool kernels = true;
  bool deep = false;
  std::optional<std::string> interpreter = {};
  std::optional<double> timeout = {};  // by default, as driver_timeout() says
};

// A caller that goes on to use the GPUs keeps them started through `client`.
Facts collect(const Host& host, const ProbeOptions& probe_options, RunningProcess* client = nullptr);

// Those that bear on GPU work, and no others.
Fact<Environment> probe_variables(const Host& host);

// Builds facts.devices from each source's own view.
void correlate_devices(Facts& facts);

}  // namespace gpudoctor
