#include "binary/binary.hpp"

#include "binary/bytes.hpp"

namespace gpudoctor {

// GNU's hash without the lowest bit, which is how an ELF file lists its exports already.
std::uint32_t symbol_hash(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  return hash | 1;
}

Fact<Binary> read_binary(const File& file, Depth depth) {
  const std::string magic = file.read(0, 6);
  try {
    if (magic.starts_with("\177ELF\2\1") || magic.starts_with("\177ELF\1\1")) return {read_elf(file, depth), {}};
    if (magic.starts_with("MZ")) return {read_pe(file, depth), {}};
  } catch (const Malformed& error) {
    return absent(Absence::failed, {}, error.what());
  }
  if (magic.starts_with("\177ELF") && magic.ends_with('\2')) return absent(Absence::unsupported, {}, "big-endian ELF");
  if (magic.starts_with("\xcf\xfa\xed\xfe") || magic.starts_with("\xca\xfe\xba\xbe")) {
    return absent(Absence::unsupported, {}, "a macOS binary");
  }
  return absent(Absence::failed, {}, magic.empty() ? "the file is empty" : "the file is not a binary");
}

Fact<Binary> read_binary(const Host& host, const std::string& path, Depth depth) {
  const auto file = host.open(path);
  if (!file) return file.origin();
  Fact<Binary> binary = read_binary(**file, depth);
  binary.source = path;
  return binary;
}

Strings find_constants(const File& file, const Binary& binary, const Pattern& pattern, std::size_t most_texts) {
  constexpr std::uint64_t window = 1 << 20, most_bytes = 64 << 20;
  Strings found;
  for (const BinarySection& section : binary.sections) {
    if (section.name != ".rodata" && section.name != ".rdata") continue;
    const std::uint64_t size = std::min(section.size, most_bytes);
    if (!lies_within(section.offset, size, file.size())) continue;
    for (std::uint64_t at = 0; at < size && found.size() < most_texts;) {
      const std::string bytes = file.read(static_cast<std::int64_t>(section.offset + at), std::min(window, size - at));
      if (bytes.empty()) break;
      for (const std::string_view text : pattern.capture_all(bytes)) {
        if (found.size() < most_texts) add_once(found, text);
      }
      // The next window starts with the text that this one has cut.
      const std::size_t last_end = bytes.rfind('\0');
      at += last_end != std::string::npos && last_end > window / 2 ? last_end : bytes.size();
    }
  }
  return found;
}

}  // namespace gpudoctor
