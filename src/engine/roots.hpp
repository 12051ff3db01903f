#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

struct RankedFinding {
  RawFinding draft;  // its severity is set
  std::optional<std::string> caused_by;
};

// Merges repeats, links each consequence to its root, and orders them: the root to fix first, then what follows
// from it, then the next root. An ignored cause explains nothing.
std::vector<RankedFinding> find_roots(std::vector<RawFinding> drafts, const Strings& ignored);

}  // namespace gpudoctor
