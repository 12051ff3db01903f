#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/fields.hpp"

namespace gpudoctor {

// `not_collected`: nobody looked, or the log does not say. `not_present`: somebody looked, and it is not there.
// `untrusted`: root would have had to run or load something that another user can change.
GPUDOCTOR_ENUM(Absence, not_collected, not_present, no_permission, unsupported, timed_out, crashed, failed, untrusted)

// Where a fact comes from, and why it has no value if it has none.
struct Origin {
  std::string source;  // a file, a call or a command
  int line = 0;        // in a pasted log; 0 elsewhere
  Absence absence = Absence::not_collected;
  std::string detail;  // the system's own words for a failure
};

// Whether the look for a fact went wrong, as opposed to finding nothing or not being made.
inline bool is_unreadable(const Origin& fact) {
  return fact.absence != Absence::not_collected && fact.absence != Absence::not_present &&
         fact.absence != Absence::unsupported;
}

// An origin that is no part of a fact. With a plain Origin, `known ? fact : origin` would compile and drop the value.
struct BareOrigin : Origin {};

// A value, or the reason for its absence.
template <class T>
struct Fact : Origin {
  std::optional<T> value;

  Fact() = default;
  Fact(T known, std::string from, int at_line = 0)
      : Origin{std::move(from), at_line, Absence::not_collected, {}}, value(std::move(known)) {}
  // Absent, for the reason that the origin gives.
  Fact(Origin reason) : Origin(std::move(reason)) {}

  explicit operator bool() const { return value.has_value(); }
  const T& operator*() const { return value.value(); }
  T& operator*() { return value.value(); }
  const T* operator->() const { return &value.value(); }
  T* operator->() { return &value.value(); }
  T value_or(T fallback) const { return value.value_or(std::move(fallback)); }

  // Both are false when the fact is unknown.
  template <class U>
  bool is(const U& expected) const {
    return value && *value == expected;
  }
  bool is_absent() const { return !value && absence == Absence::not_present; }
  // Whether the value is known, or known not to exist.
  bool is_settled() const { return value || absence == Absence::not_present; }
  BareOrigin origin() const { return {*this}; }

  // Another fact from the same source. Use derive() where the conversion can fail.
  template <class Convert>
  auto transform(Convert convert) const -> Fact<std::decay_t<std::invoke_result_t<Convert, const T&>>> {
    if (!value) return origin();
    return {std::invoke(convert, *value), source, line};
  }
};

inline BareOrigin absent(Absence why, std::string source, std::string detail = {}) {
  return {{std::move(source), 0, why, std::move(detail)}};
}

// Another fact from the same source. `parse` returns an optional; without a value the new fact is `failed`.
template <class T, class Parse>
auto derive(const Fact<T>& from, Parse parse) -> Fact<typename decltype(parse(*from))::value_type> {
  if (!from) return from.origin();
  if (auto parsed = parse(*from)) return {std::move(*parsed), from.source, from.line};
  return absent(Absence::failed, from.source, "unexpected content");
}

}  // namespace gpudoctor
