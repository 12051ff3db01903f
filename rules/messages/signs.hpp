// What a log shows, by name: its symptoms, and what follows from its facts.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

struct Sign {
  std::string name;
  std::vector<RawEvidence> evidence = {};
  std::optional<Message> title = {};  // more exact than the cause's own
  bool own_failure = false;           // as in RawFinding
};

class Signs {
 public:
  explicit Signs(const System& facts);

  // The first that is there of "a|b|c", or null.
  const Sign* find(std::string_view names) const;
  void add(Sign sign);

 private:
  std::vector<Sign> signs_;
};

RawEvidence evidence_from(const LogEvent& line);
// Adds what the libraries that failed to load come to.
void add_library_signs(const System& facts, Signs& signs);

}  // namespace gpudoctor
