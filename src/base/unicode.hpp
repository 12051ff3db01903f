// UTF-8 as it reaches a report or a terminal.
#pragma once

#include <string>
#include <string_view>

namespace gpudoctor {

// Takes the first character off `text`, which must not be empty. A bad byte gives U+FFFD.
char32_t take_code_point(std::string_view& text);
void append_utf8(std::string& text, char32_t code_point);
bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

// Valid UTF-8 on one line, without escape sequences, control characters or direction overrides.
std::string printable(std::string_view text);

// Terminal columns: a Chinese character takes two, and a combining accent none.
std::size_t display_width(std::string_view text);

}  // namespace gpudoctor
