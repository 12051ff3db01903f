// Replaces secrets by placeholders such as <user-1>, the same one for a value wherever it stands.
#pragma once

#include "model/report.hpp"
#include "report/redaction/shapes.hpp"

namespace gpudoctor {

// A string in a report, and what its field declares of it.
struct Text {
  std::string* value;
  Privacy privacy = Privacy::none;
  bool is_version = false;  // so four numbers with dots are no address
};

// Every string in the report, found through the field lists, so that a new field cannot be forgotten.
std::vector<Text> texts_in(Report& report);

// Where a known value is replaced, besides the places whose form gives it away. Each includes those before it.
enum class Reach {
  labelled,  // only there: /home/NAME, NAME@host:~$, USER=NAME
  folders,   // as a folder's whole name, outside the system's folders and site-packages
  words,
  anywhere,  // also inside a longer word
};

// No user or host name goes further than `limit`, nor past folders if it is a word of the `descriptions`.
// What the `sources` label is removed from the texts too. Returns the kinds removed, by this or an earlier redaction.
Strings scrub(const std::vector<Text>& texts, const Strings& sources, Scope scope, Reach limit = Reach::anywhere,
              const Strings& descriptions = {});

}  // namespace gpudoctor
