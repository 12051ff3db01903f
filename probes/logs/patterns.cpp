// Symptoms that take more than a phrase: a number, a whole word, or a family of wordings.
#include <algorithm>

#include "knowledge/messages.hpp"
#include "probes/logs/readers.hpp"

namespace gpudoctor {

void read_patterns(const Paste& paste, Facts& facts) {
  const std::string text = lower(paste.text());
  const bool has_worked = std::ranges::count(facts.log.symptoms, success, &LogEvent::name) > 0;
  std::map<std::string, bool> present;
  const auto holds = [&](const std::string& word) {
    const auto [entry, is_new] = present.emplace(word, false);
    if (is_new) entry->second = contains(text, word);
    return entry->second;
  };
  const auto holds_one_of = [&](const std::string& choice) {
    const Strings options = split(choice, '|');
    return std::ranges::any_of(options, holds);
  };
  for (const MessagePattern& row : message_patterns()) {
    // Compiling every pattern would take longer than all the rest.
    const Strings needed = split(row.needs, '&');
    if (!std::ranges::all_of(needed, holds_one_of)) continue;
    const Pattern pattern(row.regex);
    const bool may_recur = has_worked && message_named(row.name)->can_be_cancelled;
    for (std::size_t end = 0; const auto match = pattern.search_from(text, end);) {
      add_symptom(paste, facts, row.name, {{}, end - match->front().size(), end});
      if (!may_recur) break;
    }
  }
}

}  // namespace gpudoctor
