// The children's process groups, which a signal that ends this process must end too: Ctrl-C does not reach them.
#pragma once

#include <sys/types.h>

#include <functional>

namespace gpudoctor {

// Calls `start`, which returns the leader of a new group, or 0. A fatal signal that comes meanwhile waits for it, since
// the child already runs before its id is known here. Signals are blocked during the call.
pid_t start_group(const std::function<pid_t()>& start);
void end_group(pid_t leader);

}  // namespace gpudoctor
