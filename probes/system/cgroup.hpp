#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// The folders of a process's cgroup for one controller (cpu, memory), from its own up to the root; v1 or v2.
Strings cgroup_folders(const Host& host, const std::string& controller, const std::string& process = "self");
// The tightest CPU quota over those folders, in cores.
std::optional<double> cgroup_cpu_quota(const Host& host, const std::string& process = "self");

}  // namespace gpudoctor
