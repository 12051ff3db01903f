// Windows has no root, and gives up on a dead share by itself.
#include "os/os.hpp"

namespace gpudoctor::os {

bool is_privileged() { return false; }

Writers writers_of(const std::string& /*path*/, bool /*is_goal*/) { return {}; }

Account account_of(unsigned user) { return {user}; }

bool has_remote_mounts() { return false; }

bool is_dead_mount(const std::string& /*folder*/) { return false; }

Strings dead_mounts_met() { return {}; }

}  // namespace gpudoctor::os
