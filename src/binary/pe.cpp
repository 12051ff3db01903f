#include "binary/binary.hpp"

#include <algorithm>

#include "binary/string_table.hpp"

namespace gpudoctor {
namespace {

enum PeDirectory : std::size_t { directory_exports, directory_imports, directory_resources };

std::string pe_machine_name(std::uint64_t code) {
  static const std::map<std::uint64_t, std::string> names = {{0x14c, "i386"}, {0x8664, "x86_64"}, {0xaa64, "aarch64"}};
  return lookup(names, code).value_or(cat("machine ", code));
}

class PeReader {
 public:
  explicit PeReader(const File& file) : file_(file), strings_(file, 0) {}

  Binary read(Depth depth) {
    read_headers();
    read_imports(depth);
    if (depth == Depth::outline) return std::move(binary_);
    read_exports();
    try {
      read_file_version();
    } catch (const Malformed&) {
      binary_.file_version.clear();  // the loader needs none
    }
    return std::move(binary_);
  }

 private:
  static constexpr std::size_t most_libraries = 4096, most_imports = 200'000;

  void read_headers() {
    const std::uint64_t start = number_at(file_.read(0, 64), 60, 4);
    const std::string header = read_exactly(file_, start, 24);
    if (!header.starts_with(std::string_view("PE\0\0", 4))) throw Malformed("the file is not a binary");
    binary_.machine = pe_machine_name(number_at(header, 4, 2));
    optional_header_ = read_exactly(file_, start + 24, number_at(header, 20, 2));
    word_ = number_at(optional_header_, 0, 2) == 0x20b ? 8 : 4;
    binary_.bits = static_cast<int>(word_ * 8);
    binary_.linker_version = cat(number_at(optional_header_, 2, 1), '.', number_at(optional_header_, 3, 1));

    const std::string table = read_exactly(file_, start + 24 + optional_header_.size(), 40 * number_at(header, 6, 2));
    for (std::size_t at = 0; at < table.size(); at += 40) {
      const std::uint64_t stored = number_at(table, at + 16, 4);
      const std::uint64_t used = number_at(table, at + 8, 4);
      const BinarySection section{table.substr(at, std::min<std::size_t>(8, table.find('\0', at) - at)),
                                  number_at(table, at + 20, 4), used == 0 ? stored : std::min(used, stored)};
      if (section.size == 0) continue;
      if (!lies_within(section.offset, section.size, file_.size())) throw Malformed("the file is cut short");
      binary_.sections.push_back(section);
      by_address_.emplace(number_at(table, at + 12, 4), section);
    }
  }

  std::uint64_t offset_of(std::uint64_t address) const {
    auto section = by_address_.upper_bound(address);
    if (section == by_address_.begin() || address - (--section)->first >= section->second.size) {
      throw Malformed("a table lies outside the file's sections");
    }
    return section->second.offset + (address - section->first);
  }

  std::optional<std::uint64_t> table_at(PeDirectory directory) const {
    const std::size_t count_at = word_ == 8 ? 108 : 92;
    if (directory >= number_at(optional_header_, count_at, 4)) return {};
    const std::uint64_t address = number_at(optional_header_, count_at + 4 + 8 * directory, 4);
    return address == 0 ? std::nullopt : std::optional(offset_of(address));
  }

  void read_imports(Depth depth) {
    const auto table = table_at(directory_imports);
    for (std::size_t index = 0; table; ++index) {
      const std::string entry = read_exactly(file_, *table + 20 * index, 20);
      if (number_at(entry, 12, 4) == 0) return;
      const std::string library = strings_.at(offset_of(number_at(entry, 12, 4)));
      if (index > most_libraries || library.size() > 255) throw Malformed("the import table is corrupt");
      // These name parts of Windows, and no files. Those of the C library lead to one that Windows 7 may lack.
      const std::string name = lower(library);
      if (name.starts_with("api-ms-win-crt-")) add_once(binary_.needed, "ucrtbase.dll");
      if (name.starts_with("api-") || name.starts_with("ext-")) continue;
      add_once(binary_.needed, library);
      const std::uint64_t names = number_at(entry, 0, 4);
      if (depth == Depth::symbols)
        read_imported_names(library, offset_of(names != 0 ? names : number_at(entry, 16, 4)));
    }
  }

  void read_imported_names(const std::string& library, std::uint64_t offset) {
    for (;; offset += 512) {
      const std::string slots = file_.read(static_cast<std::int64_t>(offset), 512);
      for (std::size_t at = 0; at < 512; at += word_) {
        const std::uint64_t slot = number_at(slots, at, word_);
        if (slot == 0) return;
        if (++import_count_ > most_imports) throw Malformed("the import table is corrupt");
        const bool by_number = slot >> (8 * word_ - 1) != 0;
        if (!by_number) binary_.imports.push_back({strings_.at(offset_of(slot + 2)), library});
      }
    }
  }

  void read_exports() {
    const auto table = table_at(directory_exports);
    if (!table) return;
    const std::string header = read_exactly(file_, *table, 40);
    const std::uint64_t count = number_at(header, 24, 4);
    if (count == 0) return;
    const std::string names = read_exactly(file_, offset_of(number_at(header, 32, 4)), 4 * count);
    for (std::size_t at = 0; at < names.size(); at += 4) {
      binary_.exports.push_back(symbol_hash(strings_.at(offset_of(number_at(names, at, 4)))));
    }
  }

  // Resources are a tree of three levels: type, name and language. Gives where a folder's entry leads.
  std::optional<std::uint64_t> resource_below(std::uint64_t root, std::uint64_t folder, std::uint64_t id = 0) const {
    const std::string header = read_exactly(file_, folder, 16);
    const std::string entries =
        read_exactly(file_, folder + 16, 8 * (number_at(header, 12, 2) + number_at(header, 14, 2)));
    for (std::size_t at = 0; at < entries.size(); at += 8) {
      if (id == 0 || number_at(entries, at, 4) == id) return root + (number_at(entries, at + 4, 4) & 0x7fffffff);
    }
    return {};
  }

  void read_file_version() {
    constexpr std::uint64_t version_type = 16, signature = 0xfeef04bd;
    const auto root = table_at(directory_resources);
    auto node = root ? resource_below(*root, *root, version_type) : std::nullopt;
    for (int level = 0; node && level < 2; ++level) node = resource_below(*root, *node);
    if (!node) return;
    const std::string info = read_exactly(file_, offset_of(number_at(read_exactly(file_, *node, 4), 0, 4)), 56);
    if (number_at(info, 40, 4) != signature) return;
    const auto part = [&info](std::size_t at) { return number_at(info, at, 2); };
    binary_.file_version = cat(part(50), '.', part(48), '.', part(54), '.', part(52));
  }

  const File& file_;
  StringTable strings_;
  std::string optional_header_;
  std::size_t word_ = 8;
  std::size_t import_count_ = 0;
  std::map<std::uint64_t, BinarySection> by_address_;
  Binary binary_;
};

}  // namespace

Binary read_pe(const File& file, Depth depth) { return PeReader(file).read(depth); }

}  // namespace gpudoctor
