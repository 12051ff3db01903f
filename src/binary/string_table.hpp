#pragma once

#include "binary/bytes.hpp"

namespace gpudoctor {

// Reads strings through a window, since a table has megabytes and few of its strings are wanted.
class StringTable {
 public:
  StringTable(const File& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  std::string at(std::uint64_t index) {
    if (!lies_within(offset_, index, file_.size())) throw Malformed("a name lies beyond the end of the file");
    for (std::size_t length = 1024; length <= longest; length *= 8) {
      if (index >= start_ && index - start_ < window_.size()) {
        const std::size_t from = index - start_;
        const std::size_t end = window_.find('\0', from);
        if (end != std::string::npos) return take(from, end);
      }
      start_ = index;
      window_ = file_.read(static_cast<std::int64_t>(offset_ + index), length);
    }
    throw Malformed("a name has no end");
  }

 private:
  static constexpr std::size_t longest = std::size_t{4} << 20;  // Bazel writes run paths of 100 kB

  std::string take(std::size_t from, std::size_t end) {
    taken_ += end - from;
    if (taken_ > 16 * longest) throw Malformed("the names have an impossible size");
    return window_.substr(from, end - from);
  }

  const File& file_;
  std::uint64_t offset_;
  std::uint64_t start_ = 0;
  std::uint64_t taken_ = 0;
  std::string window_;
};

}  // namespace gpudoctor
