// Chooses among the causes that the messages of a log propose. Each cause's own rules have the say.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// What the rules made of one set of facts. Of several rules for one cause, a finding outranks an undecided one, and
// that outranks a pass.
struct Judgement {
  std::map<std::string_view, Outcome> outcomes;  // by the cause that the rule is listed under
  std::vector<RawFinding> findings;
  std::vector<RawEvidence> ruled_out;    // messages of an attached log, of which this machine refutes every cause
  std::vector<RawEvidence> unexplained;  // other messages that may show a failure, and for which no cause holds

  bool is_found(std::string_view cause) const;
  bool is_passed(std::string_view cause) const;
};

// Adds to the findings the proposals that hold. The heaviest comes first.
void rank(Judgement& judgement, const std::vector<RawFinding>& proposals);
// The same for the findings of a log that came with the machine's own facts.
void rank_attached(Judgement& machine, const Judgement& log);

}  // namespace gpudoctor
