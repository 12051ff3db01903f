// Root reads any file. What another user can change is run or loaded as that user, or not at all.
#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// The command line named this file or folder, so it may run even if everyone can write there.
void mark_trusted(const std::string& path);

// How some files may be run or loaded. With neither member, as this process's own user.
struct Clearance {
  std::optional<Account> owner;
  std::optional<Origin> why_untrusted;
};

// `devices` are patterns of the device nodes that the code opens: an owner who could not would see a fault that root
// does not have.
Clearance clearance_for(const Strings& files, const Strings& devices = {});

// The nodes of NVIDIA's driver, and those of every vendor.
Strings nvidia_nodes();
Strings gpu_nodes();

// For a child: the search paths without what it must not load, and without what lies on a dead mount.
Environment safe_environment(Environment environment, const std::optional<Account>& owner = {});

// Every place that was refused or left out so far.
Strings untrusted_places_met();

}  // namespace gpudoctor
