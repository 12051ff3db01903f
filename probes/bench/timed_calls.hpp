#pragma once

#include <functional>

#include "probes/apis/entry.hpp"

namespace gpudoctor {

// Calls into a driver. Each is announced, except while it is timed: a line to the parent would be part of the figure.
class TimedCalls {
 public:
  template <class Function, class... Arguments>
  auto make(const Function& function, Arguments... arguments) const {
    return quiet_ ? function.unannounced(arguments...) : function(arguments...);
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
  bool quiet_ = false;
};

}  // namespace gpudoctor
