#include "binary/linker_cache.hpp"

#include <cstring>

namespace gpudoctor {
namespace {

constexpr std::string_view old_cache_magic = "ld.so-1.7.0";
constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";
constexpr std::size_t cache_header_bytes = 48;
constexpr std::size_t cache_entry_bytes = 24;
constexpr std::size_t max_cached_libraries = 100'000;

std::size_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::string string_at(std::string_view bytes, std::size_t offset) {
  const std::string_view rest = offset < bytes.size() ? bytes.substr(offset, 1024) : "";
  return std::string(rest.substr(0, rest.find('\0')));
}

}  // namespace

std::vector<CachedLibrary> parse_linker_cache(std::string_view bytes) {
  // Until glibc 2.32 a table of the old format, with 12 bytes an entry, came first.
  if (bytes.starts_with(old_cache_magic)) {
    const auto start = bytes.find(cache_magic, 16 + 12 * word_at(bytes, 12));
    bytes.remove_prefix(start == std::string_view::npos ? bytes.size() : start);
  }
  const std::size_t count = word_at(bytes, cache_magic.size());
  if (!bytes.starts_with(cache_magic) || count > max_cached_libraries ||
      cache_header_bytes + count * cache_entry_bytes > bytes.size()) {
    return {};
  }
  std::vector<CachedLibrary> libraries;
  libraries.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t entry = cache_header_bytes + i * cache_entry_bytes;
    libraries.push_back({string_at(bytes, word_at(bytes, entry + 4)), string_at(bytes, word_at(bytes, entry + 8))});
  }
  return libraries;
}

std::vector<CachedLibrary> read_linker_cache(const Host& host) {
  return parse_linker_cache(host.read("/etc/ld.so.cache").value_or(""));
}

}  // namespace gpudoctor
