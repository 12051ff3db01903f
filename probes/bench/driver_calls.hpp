#pragma once

#include "probes/apis/entry.hpp"
#include "probes/bench/backend.hpp"

namespace gpudoctor {

// Calls into a driver. Each is announced, except while it is timed: a line to the parent would be part of the figure.
class DriverCalls {
 public:
  explicit DriverCalls(std::vector<int> out_of_memory) : out_of_memory_(std::move(out_of_memory)) {}

  // Throws CannotMeasure for any status but 0, which is success in every API.
  void require(int status, const char* call, std::string_view log = {}) const {
    if (status == 0) return;
    const auto why =
        std::ranges::count(out_of_memory_, status) > 0 ? WhyUnmeasured::out_of_memory : WhyUnmeasured::failed;
    throw CannotMeasure(why, cat(call, " = ", status, log.empty() ? "" : ": ", log));
  }

  void make(const auto& function, auto... arguments) const {
    require(quiet_ ? function.unannounced(arguments...) : function(arguments...), function.symbol());
  }

  // `call` stands for all that `work` does, should one of them hang.
  void quietly(std::string_view call, const std::function<void()>& work) {
    announce(call);
    quiet_ = true;
    try {
      work();
    } catch (...) {
      quiet_ = false;
      throw;
    }
    quiet_ = false;
  }

 private:
  std::vector<int> out_of_memory_;  // the statuses that say so
  bool quiet_ = false;
};

}  // namespace gpudoctor
