// What the distributions call the packages of a GPU's stack.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The long-term branch of NVIDIA's driver that covers the most generations, Maxwell to Blackwell.
inline constexpr int broadest_branch = 580;

// 12 for Debian 12, 2023 for Amazon Linux 2023, and 0 for a rolling release.
int release_of(const System& facts);
// "-580xx": how RPM Fusion and the AUR name a branch that their main package has left behind.
std::string legacy_suffix(const System& facts, std::optional<int> branch);

// For the running kernel, as a word of a shell command.
std::string kernel_headers_package(const System& facts);

// Each has no steps where the distribution has no such package.
Action install_kernel_headers(const System& facts);
Action install_gcc(const System& facts, int version);
enum class ComputeApi { native, opencl };
// The user-space half of the NVIDIA driver that is loaded.
Action install_nvidia_library(const System& facts, ComputeApi api);
// With Level Zero for `native`. Where no package exists, the text says where Intel's are.
Remedy install_intel_runtime(const System& facts, ComputeApi api, Message text);

}  // namespace gpudoctor
