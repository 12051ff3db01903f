// The versions of Python packages and the requirements on them (PEP 440).
#pragma once

#include <cstdint>
#include <limits>

#include "base/version.hpp"

namespace gpudoctor {

// The members stand in the order in which they count. A local label, as in 2.8.0+cu128, names a build and does not.
struct PythonVersion {
  enum class Stage { development, alpha, beta, candidate, final };  // `development` is 1.0.dev1, which precedes 1.0a1
  static constexpr std::int64_t not_dev = std::numeric_limits<std::int64_t>::max();

  std::int64_t epoch = 0;
  Version release;
  Stage stage = Stage::final;
  std::int64_t stage_number = 0;
  std::int64_t post = -1;
  std::int64_t dev = not_dev;

  // Reads as much as is a version.
  explicit PythonVersion(std::string_view text);
  std::strong_ordering operator<=>(const PythonVersion&) const = default;
};

// Whether a version meets a requirement such as ">=9.3,<10".
bool satisfies(const PythonVersion& version, std::string_view specifier);
// The same by release numbers alone, so that 2.1.0 meets "==2.1.0rc1".
bool satisfies(const Version& release, std::string_view specifier);
// The least release that a requirement allows; empty if it sets none.
Version lower_bound_of(std::string_view specifier);

}  // namespace gpudoctor
