#pragma once

#include "binary/binary.hpp"

namespace gpudoctor {

// Reads a little-endian ELF file of either word size. Throws Malformed.
Binary read_elf(const File& file);
// The processor, as Binary::machine names it, from the header alone.
std::optional<std::string> elf_machine(const File& file);

}  // namespace gpudoctor
