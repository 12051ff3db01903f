// From a Python stack and a thread's state to what the thread is doing.
#pragma once

#include <memory>

#include "probes/job/processes.hpp"

namespace gpudoctor {

struct Frame {
  std::string name;
  std::string filename;
  int line = 0;
  GPUDOCTOR_FIELDS(name, filename, line)
};

struct Stack {
  int thread = 0;
  int sampler_thread = 0;
  std::vector<Frame> frames;  // the innermost first
  Environment variables;      // those that choose a GPU, as the process has them now
};

// An answer of sampler.py.
Stack parse_stack(std::string_view text);

// Work that is not the job's usual step. `evaluation_alone` has no training loop around it, and may be the whole job.
enum class Interlude { none, start_up, suspended, checkpoint, evaluation, evaluation_alone };

// One glance at a thread.
struct Look {
  Activity activity = Activity::computing;
  Interlude interlude = Interlude::none;
  std::shared_ptr<const Frame> site = {};  // the innermost frame of the user's own code; null without a stack
};

Look look_at(ThreadState state);
// With the files that its code was last found in, the newest first.
Look look_at(ThreadState state, const Strings& libraries);
// Frameworks name the threads that they start.
Look look_at_named_thread(ThreadState state, const std::string& name);

class StackReader {
 public:
  explicit StackReader(const Host& host) : host_(host) {}
  // `folder` is where the process runs, for sources with relative names.
  Look look_at(ThreadState state, const std::vector<Frame>& frames, const std::string& folder);

 private:
  // What one frame says by itself.
  struct Meaning {
    std::shared_ptr<const Frame> frame;
    bool users = false;
    bool trains = false;
    bool in_input_pipeline = false;
    std::optional<Activity> of_line;
    std::optional<Activity> of_function;
    Interlude interlude = Interlude::none;
  };
  const Meaning& meaning_of(const Frame& frame, const std::string& folder);

  const Host& host_;
  std::map<std::string, Meaning> meanings_;
};

}  // namespace gpudoctor
