// NVIDIA does not document this layout; the tests hold it against nvcc's output and cuobjdump.
#include "binary/bytes.hpp"
#include "binary/fat_binary.hpp"

namespace gpudoctor {
namespace {

constexpr std::uint64_t container_magic = 0xBA55ED50;
constexpr std::uint64_t container_header_size = 16;
constexpr std::uint64_t least_entry_header_size = 48;

std::optional<GpuImage> image_of_entry(std::string_view header) {
  constexpr std::uint64_t ptx = 1, cubin = 2;  // other kinds, such as LTO IR, cannot run
  const std::uint64_t kind = number_at(header, 0, 2);
  if (kind != ptx && kind != cubin) return {};
  const std::uint64_t capability = number_at(header, 0x1c, 4);
  if (capability < 10 || capability > 999) throw Malformed("an entry of the fat binary names no GPU");
  const std::uint64_t flags = number_at(header, 0x28, 8);
  const char* suffix = (flags & 0x100000) != 0 ? "a" : (flags & 0x200000) != 0 ? "f" : "";
  const std::uint64_t unpacked = header.size() >= 0x40 ? number_at(header, 0x38, 8) : 0;
  GpuImage image{cat(kind == ptx ? "compute_" : "sm_", capability, suffix),
                 unpacked != 0 ? unpacked : number_at(header, 8, 8)};
  image.zstd = (flags & 0x8000) != 0;
  if (kind == ptx) {
    image.ptx_isa = {static_cast<int>(number_at(header, 0x1a, 2)), static_cast<int>(number_at(header, 0x18, 2))};
  }
  return image;
}

GpuUnit read_container(const File& file, std::uint64_t at, std::uint64_t end) {
  GpuUnit unit;
  while (at < end) {
    const std::string header = file.read(static_cast<std::int64_t>(at), 0x40);
    const std::uint64_t header_size = number_at(header, 4, 4);
    const std::uint64_t payload_size = number_at(header, 8, 8);
    if (header_size < least_entry_header_size || !lies_within(at + header_size, payload_size, end)) {
      throw Malformed("an entry of the fat binary has an impossible size");
    }
    if (auto image = image_of_entry(std::string_view(header).substr(0, header_size))) unit.push_back(std::move(*image));
    at += header_size + payload_size;
  }
  return unit;
}

}  // namespace

std::vector<GpuUnit> read_nvidia_units(const File& file, const BinarySection& section) {
  std::vector<GpuUnit> units;
  const std::uint64_t end = section.offset + section.size;
  std::uint64_t padding = 0;
  for (std::uint64_t at = section.offset; at + container_header_size <= end;) {
    const std::string header = read_exactly(file, at, container_header_size);
    if (number_at(header, 0, 4) == 0 && padding < 4096) {
      at += 4;
      padding += 4;
      continue;
    }
    if (number_at(header, 0, 4) != container_magic) throw Malformed("the fat binary is corrupt");
    if (number_at(header, 4, 2) != 1 || number_at(header, 6, 2) != container_header_size) {
      throw Malformed("the fat binary is of an unknown version");
    }
    const std::uint64_t size = number_at(header, 8, 8);
    at += container_header_size;
    if (!lies_within(at, size, end)) throw Malformed("the fat binary is cut short");
    units.push_back(read_container(file, at, at + size));
    at += size;
    padding = 0;
  }
  return units;
}

}  // namespace gpudoctor
