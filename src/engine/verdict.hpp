// What the evidence shows, apart from the findings. That no rule found a fault shows nothing.
#pragma once

#include "engine/ranker.hpp"

namespace gpudoctor {

// What a verdict is drawn from.
struct Diagnosis {
  const System& facts;
  const std::vector<Finding>& findings;
  const Strings& ignored;
  Strings passed = {};
  std::vector<Undecided> undecided = {};
  std::map<std::string_view, Outcome> outcomes = {};  // by cause
  const System* logs = nullptr;                       // the texts that came with the facts
  std::vector<RawEvidence> ruled_out = {};            // both as in Judgement
  std::vector<RawEvidence> unexplained = {};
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
  void (*fit_advice)(const System&, RawFinding&) = nullptr;  // for each cause that a log proposes
};

}  // namespace gpudoctor
