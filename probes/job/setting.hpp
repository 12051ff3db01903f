// What lies around a job: which one to watch, and the machine as that job sees it.
#pragma once

#include "model/facts.hpp"
#include "probes/job/tree.hpp"

namespace gpudoctor {

// The process that makes most use of a GPU, or its launcher. Nothing if no such process can be seen from here.
std::optional<int> find_gpu_job(const Host& host, double timeout);

// The environment with the sampler's folder first on PYTHONPATH.
Environment with_sampler(Environment environment, const std::string& folder);

struct JobProbeOptions {
  bool whole_environment = false;  // else only the devices
  bool drivers = true;
  std::string sampler_folder;
  double timeout = 20;
};
// Probes the machine with the program's own variables and interpreter. Creates no context on any GPU.
Facts collect_for_job(const Host& host, const Traits& program, const JobProbeOptions& probe_options);

}  // namespace gpudoctor
