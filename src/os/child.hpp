// What each platform supplies to run_process().
#pragma once

#include "os/process.hpp"

namespace gpudoctor::os {

// A running child. Destroying it ends the child and whatever that has started.
class Child {
 public:
  virtual ~Child() = default;
  // Once it has, fills in how.
  virtual bool has_ended(Exit& exit) = 0;
  // Appends the output that is ready, without waiting. Returns whether any came.
  virtual bool exchange(Exit& exit) = 0;
  // For a moment at most.
  virtual void wait_for_traffic() = 0;
};

Fact<std::unique_ptr<Child>> start_child(const Launch& launch);

// Set by the handlers of catch_interrupts().
inline std::atomic<bool> interrupt_seen;

}  // namespace gpudoctor::os
