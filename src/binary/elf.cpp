#include "binary/binary.hpp"

#include <algorithm>

#include "binary/string_table.hpp"

namespace gpudoctor {
namespace {

enum DynamicTag : std::uint64_t {
  tag_needed = 1,
  tag_hash = 4,
  tag_strings = 5,
  tag_symbols = 6,
  tag_soname = 14,
  tag_rpath = 15,
  tag_runpath = 29,
  tag_gnu_hash = 0x6ffffef5,
  tag_symbol_versions = 0x6ffffff0,
  tag_version_definitions = 0x6ffffffc,
  tag_version_needs = 0x6ffffffe,
};

std::string elf_machine_name(std::string_view header) {
  static const std::map<std::uint64_t, std::string> names = {{3, "i386"},    {21, "ppc64le"},  {40, "arm"},
                                                             {62, "x86_64"}, {183, "aarch64"}, {243, "riscv64"}};
  const std::uint64_t code = number_at(header, 18, 2);
  return lookup(names, code).value_or(cat("machine ", code));
}

// Follows the program headers, as the loader does: the section table may be stripped or, after patchelf, stale.
class ElfReader {
 public:
  explicit ElfReader(const File& file) : file_(file), header_(file.read(0, 64)) {
    word_ = number_at(header_, 4, 1) == 2 ? 8 : 4;
    if (header_.size() < 40 + 3 * word_) throw Malformed("the file is cut short");
  }

  Binary read(Depth depth) {
    binary_.bits = static_cast<int>(word_ * 8);
    binary_.machine = elf_machine_name(header_);
    read_segments();
    if (const auto table = table_at(tag_strings)) {
      StringTable strings(file_, *table);
      read_names(strings);
      if (depth == Depth::symbols) {
        read_version_needs(strings);
        read_version_definitions(strings);
        read_symbols(strings);
      }
    }
    try {
      read_sections();
    } catch (const Malformed&) {
      binary_.sections.clear();  // the loader needs none
    }
    return std::move(binary_);
  }

 private:
  struct Segment {
    std::uint64_t offset, address, size;
  };
  static constexpr int most_versions = 4096;

  std::uint64_t word(std::string_view bytes, std::size_t offset) const { return number_at(bytes, offset, word_); }
  // The 16-bit fields that end the file's header: 0 and 1 are the size and count of segments, 2 and 3 of sections.
  std::uint64_t header_half(std::size_t index) const { return number_at(header_, 30 + 3 * word_ + 2 * index, 2); }

  void read_segments() {
    const std::uint64_t size = header_half(0);
    const std::string table = read_exactly(file_, word(header_, 24 + word_), size * header_half(1));
    std::optional<Segment> dynamic;
    for (std::size_t at = 0; at < table.size(); at += size) {
      const std::uint64_t type = number_at(table, at, 4);
      const Segment segment{word(table, at + word_), word(table, at + 2 * word_), word(table, at + 4 * word_)};
      if (type == 2) dynamic = segment;
      if (type != 1) continue;
      if (segment.size > 0 && !lies_within(segment.offset, segment.size, file_.size())) {
        throw Malformed("the file is cut short");
      }
      segments_.push_back(segment);
    }
    if (segments_.empty()) throw Malformed("the file has nothing to load");
    if (dynamic) read_dynamic(read_exactly(file_, dynamic->offset, dynamic->size));
  }

  void read_dynamic(std::string_view table) {
    for (std::size_t at = 0; at + 2 * word_ <= table.size() && word(table, at) != 0; at += 2 * word_) {
      dynamic_.emplace_back(word(table, at), word(table, at + word_));
    }
    if (!table_at(tag_strings)) throw Malformed("the dynamic section is corrupt");
  }

  std::optional<std::uint64_t> table_at(DynamicTag wanted) const {
    for (const auto& [tag, address] : dynamic_) {
      if (tag != wanted) continue;
      for (const Segment& segment : segments_) {
        if (address - segment.address < segment.size) return segment.offset + (address - segment.address);
      }
      throw Malformed("a table lies outside the file's segments");
    }
    return {};
  }

  void read_names(StringTable& strings) {
    for (const auto& [tag, value] : dynamic_) {
      if (tag == tag_needed) binary_.needed.push_back(strings.at(value));
      if (tag == tag_soname) binary_.soname = strings.at(value);
      if (tag == tag_rpath) binary_.rpath = split(strings.at(value), ':');
      if (tag == tag_runpath) binary_.runpath = split(strings.at(value), ':');
    }
  }

  // Visits a linked list of records, whose last 4 bytes give the distance to the next.
  template <class Visit>
  void walk(std::optional<std::uint64_t> offset, std::size_t size, Visit visit) {
    while (offset) {
      if (++version_records_ > most_versions) throw Malformed("the version table is corrupt");
      const std::string record = read_exactly(file_, *offset, size);
      visit(record, *offset);
      const std::uint64_t next = number_at(record, size - 4, 4);
      offset = next == 0 ? std::nullopt : std::optional(*offset + next);
    }
  }

  void read_version_needs(StringTable& strings) {
    walk(table_at(tag_version_needs), 16, [&](std::string_view need, std::uint64_t offset) {
      const std::string library = strings.at(number_at(need, 4, 4));
      walk(offset + number_at(need, 8, 4), 16, [&](std::string_view version, std::uint64_t) {
        library_of_version_[number_at(version, 6, 2)] = library;
        const bool weak = (number_at(version, 4, 2) & 2) != 0;
        if (!weak) binary_.version_needs.push_back({library, strings.at(number_at(version, 8, 4))});
      });
    });
  }

  void read_version_definitions(StringTable& strings) {
    walk(table_at(tag_version_definitions), 20, [&](std::string_view definition, std::uint64_t offset) {
      const std::string first_name = read_exactly(file_, offset + number_at(definition, 12, 4), 4);
      binary_.versions.push_back(strings.at(number_at(first_name, 0, 4)));
    });
  }

  // The hash table of a file that exports nothing, as many executables do, does not say how many symbols there are.
  std::uint64_t symbols_by_section() const {
    constexpr std::uint64_t dynamic_symbols = 11;
    const std::uint64_t size = header_half(2);
    const std::string table = file_.read(static_cast<std::int64_t>(word(header_, 24 + 2 * word_)),
                                         std::min<std::uint64_t>(size * header_half(3), 1 << 20));
    for (std::size_t at = 0; size >= 8 + 4 * word_ && at + size <= table.size(); at += size) {
      if (number_at(table, at + 4, 4) == dynamic_symbols && word(table, at + 8 + 2 * word_) == table_at(tag_symbols))
        return word(table, at + 8 + 3 * word_) / (word_ == 8 ? 24 : 16);
    }
    return 0;
  }

  // Returns how many symbols come before the hashed ones: the imports are among those.
  std::uint64_t read_gnu_hash(std::uint64_t offset) {
    const std::string header = read_exactly(file_, offset, 16);
    const std::uint64_t unhashed = number_at(header, 4, 4);
    const std::uint64_t buckets_at = offset + 16 + number_at(header, 8, 4) * word_;
    const std::string buckets = read_exactly(file_, buckets_at, 4 * number_at(header, 0, 4));
    std::uint64_t last_chain = 0;
    for (std::size_t at = 0; at < buckets.size(); at += 4) last_chain = std::max(last_chain, number_at(buckets, at, 4));
    if (last_chain == 0) return std::max(unhashed, symbols_by_section());
    if (last_chain < unhashed) return unhashed;

    const std::uint64_t chains_at = buckets_at + buckets.size();
    const std::string chains = read_exactly(file_, chains_at, 4 * (last_chain - unhashed));
    binary_.exports.reserve(chains.size() / 4 + 16);
    for (std::size_t at = 0; at < chains.size(); at += 4) binary_.exports.push_back(number_at(chains, at, 4) | 1);
    const std::string last = file_.read(static_cast<std::int64_t>(chains_at + chains.size()), 4096);
    for (std::size_t at = 0;; at += 4) {
      const std::uint64_t hash = number_at(last, at, 4);
      binary_.exports.push_back(hash | 1);
      if ((hash & 1) != 0) return unhashed;
    }
  }

  void read_symbols(StringTable& strings) {
    const auto symbols_at = table_at(tag_symbols);
    const auto gnu_hash = table_at(tag_gnu_hash);
    const auto old_hash = table_at(tag_hash);
    if (!symbols_at || (!gnu_hash && !old_hash)) return;
    const std::uint64_t count =
        gnu_hash ? read_gnu_hash(*gnu_hash) : number_at(read_exactly(file_, *old_hash, 8), 4, 4);
    const std::size_t size = word_ == 8 ? 24 : 16;
    const std::size_t info_at = word_ == 8 ? 4 : 12;
    const std::string symbols = read_exactly(file_, *symbols_at, count * size);
    const auto versions_at = table_at(tag_symbol_versions);
    const std::string versions = versions_at ? read_exactly(file_, *versions_at, count * 2) : std::string();

    std::vector<std::pair<std::uint64_t, std::size_t>> by_name;  // in the table's order, so that the window serves
    for (std::size_t index = 1; index < count; ++index)
      by_name.emplace_back(number_at(symbols, index * size, 4), index);
    std::ranges::sort(by_name);
    for (const auto& [name, index] : by_name) {
      const std::uint64_t binding = number_at(symbols, index * size + info_at, 1) >> 4;
      const bool defined = number_at(symbols, index * size + info_at + 2, 2) != 0;
      if (defined && binding != 0) binary_.exports.push_back(symbol_hash(strings.at(name)));
      if (defined || binding != 1) continue;  // a weak import may stay unresolved
      const std::uint64_t version = versions.empty() ? 0 : number_at(versions, index * 2, 2) & 0x7fff;
      binary_.imports.push_back({strings.at(name), library_of_version_[version]});
    }
  }

  void read_sections() {
    const std::uint64_t size = header_half(2);
    const std::string table = read_exactly(file_, word(header_, 24 + 2 * word_), size * header_half(3));
    if (table.empty()) return;
    StringTable names(file_, word(table, header_half(4) * size + 8 + 2 * word_));
    for (std::size_t at = 0; at < table.size(); at += size) {
      if (number_at(table, at + 4, 4) != 1) continue;  // only those that hold the program's own bytes
      binary_.sections.push_back(
          {names.at(number_at(table, at, 4)), word(table, at + 8 + 2 * word_), word(table, at + 8 + 3 * word_)});
    }
  }

  const File& file_;
  std::string header_;
  std::size_t word_ = 8;
  int version_records_ = 0;
  std::vector<Segment> segments_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> dynamic_;
  std::map<std::uint64_t, std::string> library_of_version_;
  Binary binary_;
};

}  // namespace

Binary read_elf(const File& file, Depth depth) { return ElfReader(file).read(depth); }

std::optional<std::string> elf_machine(const File& file) {
  constexpr std::size_t through_machine = 20;
  const std::string header = file.read(0, through_machine);
  if (header.size() < through_machine || !header.starts_with("\177ELF")) return std::nullopt;
  return elf_machine_name(header);
}

}  // namespace gpudoctor
