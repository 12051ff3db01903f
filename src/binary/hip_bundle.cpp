// Clang's offload bundles, plain or compressed.
#include <zlib.h>
#include <zstd.h>

#include "binary/bytes.hpp"
#include "binary/fat_binary.hpp"

namespace gpudoctor {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_bundle_magic = "CCOB";
constexpr std::size_t bundle_index_size = std::size_t{16} << 10;  // room for 200 targets

struct Bundle {
  GpuUnit unit;
  std::uint64_t size = 0;  // 0 where the format does not say
};

Bundle read_bundle_index(std::string_view bytes) {
  if (!bytes.starts_with(bundle_magic)) throw Malformed("the HIP bundle is corrupt");
  Bundle bundle;
  std::size_t at = bundle_magic.size() + 8;
  for (std::uint64_t left = number_at(bytes, bundle_magic.size(), 8); left > 0; --left) {
    const std::uint64_t size = number_at(bytes, at + 8, 8);
    const std::uint64_t id_length = number_at(bytes, at + 16, 8);
    if (!lies_within(at + 24, id_length, bytes.size())) throw Malformed("the HIP bundle is corrupt");
    const std::string_view id = bytes.substr(at + 24, id_length);
    const std::size_t target = id.find("gfx");
    if (target != std::string_view::npos) bundle.unit.push_back({std::string(id.substr(target)), size});
    bundle.size = std::max(bundle.size, number_at(bytes, at, 8) + size);
    at += 24 + id_length;
  }
  bundle.size = std::max<std::uint64_t>(bundle.size, at);
  return bundle;
}

std::string start_of_zstd(std::string_view packed) {
  std::string start(bundle_index_size, '\0');
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  ZSTD_outBuffer output{start.data(), start.size(), 0};
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (context) ZSTD_decompressStream(context.get(), &output, &input);
  start.resize(output.pos);
  return start;
}

// It fails for want of room or of input, with what it had inflated by then.
std::string start_of_zlib(std::string_view packed) {
  std::string start(bundle_index_size, '\0');
  uLongf size = start.size();
  uncompress(reinterpret_cast<Bytef*>(start.data()), &size, reinterpret_cast<const Bytef*>(packed.data()),
             packed.size());
  return start.substr(0, size);
}

// The list of targets is at the start of the compressed stream, so one block of it is enough.
Bundle read_compressed_bundle(const File& file, std::uint64_t at, std::string_view header) {
  const std::uint64_t version = number_at(header, 4, 2);
  if (version < 1 || version > 3) throw Malformed("the HIP bundle is of an unknown version");
  const std::uint64_t header_size = version == 1 ? 20 : version == 2 ? 24 : 32;
  const std::string packed = file.read(static_cast<std::int64_t>(at + header_size), std::size_t{132} << 10);
  const bool zstd = number_at(header, 6, 2) == 1;
  Bundle bundle = read_bundle_index(zstd ? start_of_zstd(packed) : start_of_zlib(packed));
  bundle.size = version == 1 ? 0 : number_at(header, 8, version == 2 ? 4 : 8);
  return bundle;
}

}  // namespace

std::vector<GpuUnit> read_hip_units(const File& file, const BinarySection& section) {
  std::vector<GpuUnit> units;
  const std::uint64_t end = section.offset + section.size;
  for (std::uint64_t at = section.offset; at < end;) {
    const std::string start = read_exactly(file, at, std::min<std::uint64_t>(bundle_index_size, end - at));
    if (start.front() == '\0') {
      at += std::min(start.find_first_not_of('\0'), start.size());
      continue;
    }
    Bundle bundle =
        start.starts_with(compressed_bundle_magic) ? read_compressed_bundle(file, at, start) : read_bundle_index(start);
    if (!lies_within(at, bundle.size, end)) throw Malformed("the HIP bundle is cut short");
    units.push_back(std::move(bundle.unit));
    if (bundle.size == 0) break;
    at += bundle.size;
  }
  return units;
}

}  // namespace gpudoctor
