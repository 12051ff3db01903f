// The messages that programs print, as packaging/tables compiles them from rules/messages. docs/extending.md
// gives the format.
#pragma once

#include <span>
#include <string_view>

namespace gpudoctor {

struct MessageRecord {
  std::string_view name, example, near_miss;
};

// One spelling of a phrase, with its choices made. The anchor is its longest run of fixed letters.
struct MessagePhrase {
  std::string_view name, spelling, anchor;
};

struct MessagePattern {
  std::string_view name, needs, regex;
};

struct ErrorWords {
  std::string_view name, subject, context, complaint;
};

struct ErrorCode {
  std::string_view name, api;
  int number;
  bool at_start;  // only where the call that failed starts CUDA
};

std::span<const MessageRecord> message_records();
std::span<const MessagePhrase> message_phrases();
std::span<const MessagePattern> message_patterns();
// The most telling first.
std::span<const ErrorWords> error_words();
std::span<const ErrorCode> error_codes();

}  // namespace gpudoctor
