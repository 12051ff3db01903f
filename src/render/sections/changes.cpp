#include "render/sections/sections.hpp"

namespace gpudoctor {
namespace {

// Of two long search paths, only the entries that differ.
std::string side_of(const std::optional<std::string>& value, const std::optional<std::string>& other, bool is_list) {
  if (!value) return "—";
  if (value->empty()) return "\"\"";
  if (!is_list || !other) return *value;
  const char separator = contains(*value, ";") ? ';' : ':';
  const Strings entries = split(*value, separator);
  const Strings others = split(*other, separator);
  Strings own = erased_if(entries, [&](const std::string& entry) { return has(others, entry); });
  // With the same entries, the order is the difference.
  if (own.size() == entries.size() || (own.empty() && entries.size() == others.size())) return *value;
  own.emplace_back("…");
  return join(own, {&separator, 1});
}

}  // namespace

void add_changes(Document& document, const Report& report, const Style& style) {
  const auto in_words = [&](const Message& message) { return word(message, style.language); };
  const std::vector<Change>& changes = *report.changes;
  if (changes.empty()) {
    if (!style.quiet) document.push_back({{}, {Headline{Tone::good, in_words(say("render.same"))}}});
    return;
  }
  Table table{{"", in_words(say("render.before")), in_words(say("render.after"))}, {}};
  for (const Change& change : changes) {
    const bool is_list = change.path.ends_with("PATH");
    table.rows.push_back({{change.path, change.suspect ? Tone::warning : Tone::plain},
                          {side_of(change.before, change.after, is_list)},
                          {side_of(change.after, change.before, is_list)}});
  }
  const Message title = changes.front().suspect ? say("render.culprit").with("path", changes.front().path)
                                                : say("render.differences").with("count", changes.size());
  document.push_back({{}, {Headline{Tone::warning, in_words(title)}, std::move(table)}});
  if (report.primary && !style.quiet) add_findings(document, report, style);
}

}  // namespace gpudoctor
