#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

std::vector<Rule> driver_rules();

// For a fabric that is not this machine's to start.
RawFinding& word_for_rack(RawFinding& draft);

Outcome nvidia_driver_missing(const Facts& facts);
Outcome other_driver_missing(const Facts& facts);
Outcome windows_driver_missing(const Facts& facts);
Outcome windows_driver_stopped(const Facts& facts);
Outcome nvidia_not_loaded(const Facts& facts);
Outcome amdgpu_not_loaded(const Facts& facts);
Outcome secure_boot_refuses(const Facts& facts);
Outcome wrong_module(const Facts& facts);
Outcome library_mismatch(const Facts& facts);
Outcome library_broken(const Facts& facts);
Outcome stub_loaded(const Facts& facts);
Outcome compat_misused(const Facts& facts);
Outcome nvidia_gpu_unsupported(const Facts& facts);
Outcome fabric_manager_down(const Facts& facts);
Outcome confidential_not_ready(const Facts& facts);
Outcome slow_start(const Facts& facts);
Outcome uvm_broken(const Facts& facts);
Outcome driver_unresponsive(const Facts& facts);
Outcome cuda_init_failed(const Facts& facts);

}  // namespace gpudoctor
