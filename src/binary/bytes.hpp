// Bounds-checked reading, for parsers of files that may be cut short or corrupt.
#pragma once

#include <stdexcept>

#include "os/host.hpp"

namespace gpudoctor {

class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The unsigned little-endian number of `width` bytes at `offset`.
inline std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t width) {
  if (offset > bytes.size() || width > bytes.size() - offset) throw Malformed("a header is cut short");
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
  return value;
}

inline bool lies_within(std::uint64_t offset, std::uint64_t count, std::uint64_t size) {
  return offset <= size && count <= size - offset;
}

inline std::string read_exactly(const File& file, std::uint64_t offset, std::uint64_t count) {
  // No table of a real library comes near this; a corrupt size must not decide how much memory is taken.
  constexpr std::uint64_t largest_table = std::uint64_t{32} << 20;
  if (count > largest_table) throw Malformed("a table has an impossible size");
  if (!lies_within(offset, count, file.size())) throw Malformed("a table lies beyond the end of the file");
  std::string bytes = file.read(static_cast<std::int64_t>(offset), count);
  if (bytes.size() != count) throw Malformed("the file cannot be read");
  return bytes;
}

}  // namespace gpudoctor
