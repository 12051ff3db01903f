// Turns an input's bytes into text, a block at a time.
#pragma once

#include <string>

#include "os/input.hpp"
#include "probes/logs/scan/code_page.hpp"

namespace gpudoctor {

// Undoes gzip and UTF-16, and drops NULs and escape sequences. What is left is UTF-8, or a code page that keeps ASCII.
class TextStream {
 public:
  // Throws an InputError for what is not text. `name` is for messages.
  TextStream(ByteReader bytes, const std::string& name);

  // Appends the next block, and returns false at the end.
  bool read(std::string& text);

 private:
  bool fill();

  ByteReader bytes_;
  std::string raw_;
  std::string unfinished_escape_;
  Decoder utf16_;
  bool ended_ = false;
};

}  // namespace gpudoctor
