#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// For a fabric that is not this machine's to start.
RawFinding& word_for_rack(RawFinding& draft);

Outcome nvidia_driver_missing(const System& facts);
Outcome other_driver_missing(const System& facts);
Outcome windows_driver_missing(const System& facts);
Outcome windows_driver_stopped(const System& facts);
Outcome nvidia_not_loaded(const System& facts);
Outcome amdgpu_not_loaded(const System& facts);
Outcome secure_boot_refuses(const System& facts);
Outcome wrong_module(const System& facts);
Outcome library_mismatch(const System& facts);
Outcome built_for_other_kernel(const System& facts);
Outcome listed_library_differs(const System& facts);
Outcome needs_no_fabric(const System& facts);
Outcome library_broken(const System& facts);
Outcome stub_loaded(const System& facts);
Outcome compat_misused(const System& facts);
Outcome nvidia_gpu_unsupported(const System& facts);
Outcome fabric_manager_down(const System& facts);
Outcome confidential_not_ready(const System& facts);
Outcome slow_start(const System& facts);
Outcome uvm_broken(const System& facts);
Outcome driver_unresponsive(const System& facts);
Outcome cuda_init_failed(const System& facts);

}  // namespace gpudoctor
