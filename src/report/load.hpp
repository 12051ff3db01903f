// Reading a saved report back.
#pragma once

#include "model/report.hpp"

namespace gpudoctor {

struct FoundReport {
  std::size_t begin = 0;
  std::size_t size = 0;
  bool whole = false;
  std::string json;  // without what stood before each line
};

// Every report's JSON in the text, in order.
std::vector<FoundReport> reports_in(std::string_view text);

// Whether the text holds a report, or the start of one: as JSON, in its Markdown or HTML form, or inside other text.
bool holds_report(std::string_view text);

// Takes UTF-8. Throws an InputError that names the cause: no report, a truncated one, or one from a newer schema.
// Of several reports in one text, it takes the last. It may be called from several threads.
Report load_report(std::string_view text);

}  // namespace gpudoctor
