// What only a system call can tell about the Linux machine that this process runs on.
#pragma once

#include "model/system.hpp"

namespace gpudoctor::machine {

Fact<std::string> host_name();
Fact<std::string> kernel_release();
Fact<std::string> architecture();
Fact<std::string> glibc_version();
unsigned user_id();
// How many processors the affinity mask allows.
Fact<int> allowed_threads();
Fact<std::int64_t> file_system_bytes(const std::string& path);
// Asks without opening the node, which could wake or initialise the card.
NodeAccess node_access(const std::string& path);
// The records of /dev/kmsg, one after the other.
Fact<std::string> kernel_messages();

}  // namespace gpudoctor::machine
