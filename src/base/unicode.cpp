#include "base/unicode.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace gpudoctor {
namespace {

constexpr char32_t replacement_character = 0xFFFD;
constexpr char32_t escape = 0x1B;

bool is_invisible_control(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) ||
         c == 0x200E || c == 0x200F || c == 0xFEFF;
}

bool is_wide(char32_t c) {
  return (c >= 0x1100 && c <= 0x115F) || (c >= 0x2E80 && c <= 0xA4CF) || (c >= 0xAC00 && c <= 0xD7A3) ||
         (c >= 0xF900 && c <= 0xFAFF) || (c >= 0xFE30 && c <= 0xFE6F) || (c >= 0xFF00 && c <= 0xFF60) ||
         (c >= 0x1F300 && c <= 0x1FAFF) || (c >= 0x20000 && c <= 0x3FFFD);
}

// Takes what follows ESC [ up to its final letter, so that a colour code leaves no "[31m" behind.
void skip_control_sequence(std::string_view& text) {
  if (!text.starts_with('[')) return;
  const auto end = text.find_first_not_of("0123456789;:?<=>", 1);
  if (end != std::string_view::npos && text[end] >= '@' && text[end] <= '~') text.remove_prefix(end + 1);
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const std::size_t following = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < following) return replacement_character;
  char32_t c = lead & (0x3FU >> following);
  for (std::size_t i = 0; i < following; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xC0) != 0x80) return replacement_character;
    c = c << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 4> smallest{0, 0x80, 0x800, 0x10000};
  if (c < smallest[following] || c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF)) return replacement_character;
  text.remove_prefix(following);
  return c;
}

void append_utf8(std::string& text, char32_t code_point) {
  const int following = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[following] | code_point >> (6 * following));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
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
    const std::size_t before = text.size();
    if (take_code_point(text) == replacement_character && before - text.size() == 1) return false;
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
  while (!text.empty()) width += is_wide(take_code_point(text)) ? 2 : 1;
  return width;
}

}  // namespace gpudoctor
