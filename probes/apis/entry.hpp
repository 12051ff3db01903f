#pragma once

#include "os/library.hpp"

namespace gpudoctor {

// Inside a worker: names the call that comes next, so that the parent knows which one never returned.
void announce(std::string_view call);

template <class Signature, auto when_missing>
class Entry;

// A function of a vendor's library. Calling it announces it; if the library lacks it, the call returns `when_missing`.
template <class Result, class... Arguments, auto when_missing>
class Entry<Result(Arguments...), when_missing> {
 public:
  Entry(const Library& library, const char* symbol)
      : symbol_(symbol), function_(library.find<Result(Arguments...)>(symbol)) {}

  Result operator()(Arguments... arguments) const {
    announce(symbol_);
    return unannounced(arguments...);
  }
  // For timed loops, where a line to the parent would be part of the figure.
  Result unannounced(Arguments... arguments) const {
    return function_ ? function_(arguments...) : static_cast<Result>(when_missing);
  }
  explicit operator bool() const { return function_ != nullptr; }
  const char* symbol() const { return symbol_; }

 private:
  const char* symbol_;
  Result (*function_)(Arguments...);
};

}  // namespace gpudoctor
