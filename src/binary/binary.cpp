#include "binary/binary.hpp"

#include "binary/bytes.hpp"

namespace gpudoctor {

// GNU's hash without the lowest bit, which is how an ELF file lists its exports already.
std::uint32_t symbol_hash(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  return hash | 1;
}

Fact<Binary> read_binary(const File& file) {
  const std::string magic = file.read(0, 6);
  try {
    if (magic.starts_with("\177ELF\2\1") || magic.starts_with("\177ELF\1\1")) return {read_elf(file), {}};
    if (magic.starts_with("MZ")) return {read_pe(file), {}};
  } catch (const Malformed& error) {
    return absent(Absence::failed, {}, error.what());
  }
  if (magic.starts_with("\177ELF") && magic.ends_with('\2')) return absent(Absence::unsupported, {}, "big-endian ELF");
  if (magic.starts_with("\xcf\xfa\xed\xfe") || magic.starts_with("\xca\xfe\xba\xbe")) {
    return absent(Absence::unsupported, {}, "a macOS binary");
  }
  return absent(Absence::failed, {}, magic.empty() ? "the file is empty" : "the file is not a binary");
}

Fact<Binary> read_binary(const Host& host, const std::string& path) {
  const auto file = host.open(path);
  if (!file) return file.origin();
  Fact<Binary> binary = read_binary(**file);
  binary.source = path;
  return binary;
}

}  // namespace gpudoctor
