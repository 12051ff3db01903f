// Small string helpers that the standard library lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpudoctor {

using Strings = std::vector<std::string>;

// ASCII alone, whatever the locale.
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_letter_or_digit(char c) { return is_digit(c) || is_lower(c) || is_upper(c); }

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
bool has(const Strings& list, std::string_view item);
// Appends unless the list has it already.
void add_once(Strings& list, std::string_view item);

// Keeps empty pieces: "a::b" has three.
Strings split(std::string_view text, char separator);
// Splits at runs of white space.
Strings words(std::string_view text);
// Splits at LF, drops a CR before it, and gives no empty last line.
Strings lines(std::string_view text);
// Takes the first line off `text`, without its line ending.
std::string_view take_line(std::string_view& text);
std::string_view without_byte_order_mark(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// The trimmed value of the first "key<separator>value" line.
std::optional<std::string> value_of(std::string_view text, std::string_view key, char separator = ':');
// Shell-style matching, with * and ?.
bool wildcard_match(std::string_view pattern, std::string_view text);

// These read the number that the text starts with, and ignore what follows it. Base 16 allows "0x".
std::optional<std::int64_t> parse_int(std::string_view text, int base = 10);
std::optional<double> parse_double(std::string_view text);
int int_or_zero(std::string_view text, int base = 10);

std::string fixed(double value, int decimals);
// Lower-case, zero-padded to `digits`.
std::string hex(std::uint64_t value, int digits = 1);
std::string zero_padded(std::int64_t value, std::size_t digits);
// "12 GiB", "7.8 GiB", "64 MiB".
std::string format_bytes(std::int64_t bytes);

// One word for a POSIX shell; quoted only when it has to be.
std::string shell_quote(std::string_view word);

// Paths use '/' on every platform.
std::string base_name(std::string_view path);
std::string dir_name(std::string_view path);
std::string path_in(std::string_view folder, std::string_view name);

// Concatenates strings, characters and integers. Use fixed() for a real number.
// Not through fmt, which takes twice as long for this, and whose header would slow down every file's build.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  const auto add = [&text]<class Part>(const Part& part) {
    static_assert(!std::is_floating_point_v<Part>);
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (add(parts), ...);
  return text;
}

}  // namespace gpudoctor
