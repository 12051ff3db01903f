// In which libraries a thread runs, for programs that give no Python stack. Many systems do not allow it.
#pragma once

#include <memory>

#include "os/host.hpp"

namespace gpudoctor {

class CodeSampler {
 public:
  // Null where the system refuses.
  static std::unique_ptr<CodeSampler> open(const Host& host, int pid, int thread);
  virtual ~CodeSampler() = default;

  // The file of each of the last few samples, the newest first; empty for code that is in no file.
  virtual const Strings& recent() = 0;
};

}  // namespace gpudoctor
