// Bytes to UTF-8: Compact Encoding Detection names the encoding, and Lexbor converts it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpudoctor {

// Appends the UTF-8 of a stream's next bytes to `text`. A character may be split between two calls.
using Decoder = std::function<void(std::string_view bytes, std::string& text)>;

// The decoder for a stream that starts with `head`, or none if it is not UTF-16.
Decoder utf16_decoder(std::string_view head);

// Converts each line that is not UTF-8 on its own, since the programs that share a log each write their own encoding.
// `Detect::once` is several times faster, for a text that is only skimmed.
enum class Detect { each_line, once };
std::string to_utf8(std::string_view text, Detect detect = Detect::each_line);

}  // namespace gpudoctor
