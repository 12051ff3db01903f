// A program or a shared library as the loader sees it, whatever its format. Only headers and tables are read.
#pragma once

#include "base/pattern.hpp"
#include "os/host.hpp"

namespace gpudoctor {

struct BinarySection {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// A function or variable that must be found when the file is loaded.
struct ImportedSymbol {
  std::string name;
  std::string library;  // empty where the format does not say
};

struct VersionNeed {
  std::string library;
  std::string version;  // GLIBCXX_3.4.30
};

struct Binary {
  std::string machine;  // x86_64, i386, aarch64
  int bits = 0;
  std::string soname;
  Strings needed;
  Strings rpath;
  Strings runpath;
  std::vector<VersionNeed> version_needs;
  Strings versions;  // those that it defines
  std::vector<ImportedSymbol> imports;
  std::vector<std::uint32_t> exports;  // symbol_hash() of each: big libraries have megabytes of names
  std::vector<BinarySection> sections;
  std::string file_version;    // on Windows: 14.38.33135.0
  std::string linker_version;  // 14.40 is Visual Studio 17.10
};

// Two names with one hash make a missing symbol look present, which errs towards silence.
std::uint32_t symbol_hash(std::string_view name);

// `outline` leaves out the symbols and their versions, which take most of the time.
enum class Depth { outline, symbols };

// `failed`, with the reason, for a file that no loader would take; `unsupported` for a format that is not read.
Fact<Binary> read_binary(const File& file, Depth depth = Depth::symbols);
Fact<Binary> read_binary(const Host& host, const std::string& path, Depth depth = Depth::symbols);

// The first group of each match among the file's constant texts, once each. A text ends in a NUL.
Strings find_constants(const File& file, const Binary& binary, const Pattern& pattern, std::size_t most_texts = 1024);

// Reads a little-endian ELF file of either word size. Throws Malformed.
Binary read_elf(const File& file, Depth depth = Depth::symbols);
// The processor, as Binary::machine names it, from the header alone.
std::optional<std::string> elf_machine(const File& file);

// Reads a Windows program or DLL of either word size. What it loads on first use is left out. Throws Malformed.
Binary read_pe(const File& file, Depth depth = Depth::symbols);

}  // namespace gpudoctor
