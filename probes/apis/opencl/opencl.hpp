#pragma once

#include "model/opencl.hpp"
#include "model/system.hpp"
#include "os/trust.hpp"

namespace gpudoctor {

// Loads each ICD in a worker of its own, so that a bad one is named and the others still count.
std::vector<StuckCall> probe_opencl(const Host& host, Opencl& opencl, double deadline);
// For an ICD that may not be loaded. `library` is what LibrarySearch::find_sound() gave for it.
void predict_load_error(Icd& icd, const Fact<std::string>& library);

// Takes an Icd as JSON, or nothing to try the loader alone, and publishes an Opencl.
void opencl_worker(const std::string& request);
// How its worker may run.
Clearance clearance_for_icd(const Host& host, const Icd& icd);

}  // namespace gpudoctor
