#include "probes/fleet/splitter.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/pattern.hpp"

namespace gpudoctor {

ArraySplitter::ArraySplitter(std::string file, std::size_t largest_report, Receiver receive)
    : file_(std::move(file)), largest_report_(largest_report), receive_(std::move(receive)) {}

bool ArraySplitter::starts_array(std::string_view text) {
  static const Pattern start(R"(^(?:\xEF\xBB\xBF)?\s*\[\s*(?:[{"\[]|null\b))");
  return start.found_in(text.substr(0, 4096));
}

void ArraySplitter::take(std::string_view text) {
  for (const char c : text) {
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (depth_ == 0 && c == '[' && !after_array_) {
      deliver();
      ++depth_;
      continue;
    } else if (depth_ == 0) {
      // What follows the last array is one more element.
      after_array_ = after_array_ || c == '{';
    } else if (depth_ == 1 && (c == ',' || c == ']')) {
      deliver();
      depth_ -= c == ']' ? 1 : 0;
      continue;
    } else {
      in_string_ = c == '"';
      depth_ += c == '{' || c == '[' ? 1 : (c == '}' || c == ']') && depth_ > 1 ? -1 : 0;
    }
    element_ += c;
  }
  if (element_.size() > largest_report_)
    throw InputError(cat("an element is longer than ", format_bytes(largest_report_)));
}

void ArraySplitter::finish() {
  const bool unclosed = depth_ == 1;
  deliver();
  if (unclosed) receive_({cat(file_, '#', count_ + 1), "", "the JSON array is truncated"});
}

void ArraySplitter::deliver() {
  std::string text = std::exchange(element_, {});
  if (!trim(text).empty() && text != "\xEF\xBB\xBF") receive_({cat(file_, '#', ++count_), std::move(text)});
}

}  // namespace gpudoctor
