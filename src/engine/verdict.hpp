// What the evidence shows, apart from the findings. That no rule found a fault shows nothing.
#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// What a verdict is drawn from.
struct Diagnosis {
  const System& facts;
  const std::vector<Finding>& findings;
  const Strings& ignored;
  std::map<std::string_view, Outcome> outcomes = {};  // by cause
  const System* logs = nullptr;                       // the texts that came with the facts
  std::vector<RawEvidence> unexplained = {};          // their symptoms, of which those facts rule out every cause
  Strings passed = {};
  std::vector<Undecided> undecided = {};
};

struct Verdict {
  // `lacking`: nothing shows that it works. `blocked`: a check could not run, or a failure has no explanation.
  enum class Proof { shown, lacking, blocked };
  struct Unjudged {
    std::string name;
    std::string version;
    Message reason;
  };

  Proof proof = Proof::lacking;
  Message headline;
  std::optional<Message> scope = {};  // which Python and which programs were looked at
  std::vector<Unjudged> not_checked = {};
  std::vector<Message> notes = {};
};

struct Rulebook {
  std::vector<Rule> rules;
  Verdict (*verdict)(const Diagnosis&);
};

}  // namespace gpudoctor
