#include "base/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace gpudoctor {
namespace {

constexpr char32_t replacement_character = 0xFFFD;
constexpr char32_t escape = 0x1B;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_invisible_control(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) ||
         c == 0x200E || c == 0x200F || c == 0xFEFF;
}

// Takes what follows ESC [ up to its final letter, so that a colour code leaves no "[31m" behind.
void skip_control_sequence(std::string_view& text) {
  if (!text.starts_with('[')) return;
  const auto end = text.find_first_not_of("0123456789;:?<=>", 1);
  if (end != std::string_view::npos && text[end] >= '@' && text[end] <= '~') text.remove_prefix(end + 1);
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  utf8proc_int32_t c = 0;
  const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &c);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? c : replacement_character;
}

void append_utf8(std::string& text, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  for (int i = 0; i < length; ++i) text += static_cast<char>(bytes[i]);
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    // Most of a log is ASCII, which is passed over eight bytes at a time.
    for (std::uint64_t word = 0; text.size() > sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      if ((word & 0x8080808080808080U) != 0) break;
    }
    while (!text.empty() && static_cast<unsigned char>(text.front()) < 0x80) text.remove_prefix(1);
    for (utf8proc_int32_t c = 0; !text.empty() && static_cast<unsigned char>(text.front()) >= 0x80;) {
      const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &c);
      if (length < 0) return false;
      text.remove_prefix(length);
    }
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t c = take_code_point(text);
    if (c == escape) {
      skip_control_sequence(text);
    } else if (c == '\t' || c == '\n') {
      result += ' ';
    } else if (!is_invisible_control(c)) {
      append_utf8(result, c);
    }
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(take_code_point(text)));
  return width;
}

}  // namespace gpudoctor
