#pragma once

#include "os/trust.hpp"
#include "probes/apis/apis.hpp"

namespace gpudoctor {

// Reads PyOpenCL's own loader, if it has one. Runs none of the environment's code.
void probe_environment_opencl(const Host& host, Facts& facts);
// For an ICD that may not be loaded. `library` is what LibrarySearch::find_sound() gave for it.
void predict_load_error(Icd& icd, const Fact<std::string>& library);

// Takes an Icd as JSON, or nothing to try the loader alone, and publishes an Opencl.
void opencl_worker(const std::string& request);
std::unique_ptr<KernelBackend> open_opencl(const KernelJob& job);

}  // namespace gpudoctor
