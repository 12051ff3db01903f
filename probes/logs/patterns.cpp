// Symptoms that take more than a phrase: a number, a whole word, or a family of wordings.
#include <algorithm>

#include "base/table.hpp"
#include "probes/logs/readers.hpp"

namespace gpudoctor {

std::string with_vocabulary(std::string pattern) {
  static const std::vector<Row> vocabulary = read_table("probes/logs/vocabulary.csv");
  for (const Row& entry : vocabulary) pattern = replace_all(pattern, entry["name"], entry["pattern"]);
  return pattern;
}

void read_patterns(const Paste& paste, Facts& facts) {
  static const std::vector<Row> rows = read_table("probes/logs/patterns.csv");
  const std::string text = lower(paste.text());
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
  for (const Row& row : rows) {
    // Compiling every pattern would take longer than all the rest.
    const Strings needed = split(row["needs"], '&');
    if (!std::ranges::all_of(needed, holds_one_of)) continue;
    std::size_t end = 0;
    if (const auto match = Pattern(with_vocabulary(row["pattern"])).search_from(text, end)) {
      add_symptom(paste, facts, row["symptom"], {{}, end - match->front().size(), end});
    }
  }
}

}  // namespace gpudoctor
