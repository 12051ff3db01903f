// The GPU programs of a machine, by what is known of each.
#pragma once

#include "engine/verdict.hpp"

namespace gpudoctor {

using Cards = std::vector<const Device*>;

struct Software {
  Strings found;  // in the Python environment
  Strings found_native;
  Strings working;
  bool python_works = false;  // one of those is in the Python environment
  Cards cards;                // that the working ones can use
  std::optional<Message> doubt;
  std::vector<Verdict::Unjudged> not_checked;
};

// `ready` are the cards that a driver has opened.
Software software_of(const Diagnosis& diagnosis, const Cards& ready);
// Which Python and which programs were looked at.
std::optional<Message> scope_of(const Python& python, const Software& software);

}  // namespace gpudoctor
