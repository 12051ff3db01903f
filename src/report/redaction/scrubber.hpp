// Replaces secrets by placeholders such as <user-1>, the same one for a value wherever it stands.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "report/redaction/shapes.hpp"
#include "report/redaction/texts.hpp"

namespace gpudoctor {

// Where a known value is replaced, besides the places whose form gives it away. Each includes those before it.
enum class Reach {
  labelled,  // only there: /home/NAME, NAME@host:~$, USER=NAME
  folders,   // as a folder's whole name, outside the system's folders and site-packages
  words,
  anywhere,  // also inside a longer word
};

class Scrubber {
 public:
  // No user or host name goes further than `limit`, nor past folders if it is a word of the `descriptions`.
  Scrubber(Scope scope, Reach limit, const Strings& descriptions);

  // What the `sources` label is removed from the texts too.
  void scrub(const std::vector<Text>& texts, const Strings& sources);
  // Also those that an earlier redaction removed.
  Strings kinds_removed() const;

 private:
  struct Known {
    Secret kind;
    std::string placeholder;
    Reach reach;
  };
  struct Span {
    Secret kind;
    std::size_t start;
    std::size_t size;
    const Known* known;
  };

  void note_placeholders(std::string_view text);
  const Known* learn(Secret kind, std::string_view value);
  const Known* remember(const std::string& key, Known known);
  void learn_alias(std::string_view value, const Known& known);
  const Known* learn_declared(const Text& text);
  Reach reach_of(Secret kind, const std::string& key) const;
  std::vector<Span> spans_in(const Text& text);
  void add_known_values(std::string_view text, std::vector<Span>& spans) const;
  bool replace(const Text& text);

  Scope scope_;
  Reach limit_;
  std::string descriptions_;
  std::map<std::pair<Secret, std::string>, Known> known_;  // by the value in lower case, with forward slashes
  std::unordered_multimap<std::string_view, const Known*> searched_;  // those that are looked for everywhere
  std::unordered_map<int, std::set<std::size_t>> lengths_;            // of those, by their first two bytes
  std::map<std::string, std::int64_t> last_number_;                   // by the kind's name
  Strings kinds_;
};

}  // namespace gpudoctor
