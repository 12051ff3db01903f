#include "binary/fat_binary.hpp"

#include <algorithm>

#include "binary/bytes.hpp"

namespace gpudoctor {
namespace {

// nvcc's link step adds an empty cubin for its default target, whatever the library was compiled for.
bool holds_no_kernel(const GpuUnit& unit) {
  return std::ranges::all_of(
      unit, [](const GpuImage& image) { return image.target.starts_with("sm_") && image.size < 2048; });
}

// Machine code before PTX, and sm_90 before sm_100.
bool target_precedes(const std::string& left, const std::string& right) {
  const auto key = [](const std::string& target) {
    const std::size_t digits = target.find_first_of("0123456789");
    const int base = target.starts_with("gfx") ? 16 : 10;
    const auto number = digits == std::string::npos ? std::nullopt : parse_int(target.substr(digits), base);
    return std::tuple(target.starts_with("compute_"), number.value_or(0), target);
  };
  return key(left) < key(right);
}

// PE files cut the names to eight letters.
bool is_nvidias(const BinarySection& section) { return section.name.starts_with(".nv_fatb"); }
bool is_hips(const BinarySection& section) { return section.name == ".hip_fatbin" || section.name == ".hip_fat"; }

}  // namespace

bool has_nvidia_code(const Binary& binary) { return std::ranges::any_of(binary.sections, is_nvidias); }
bool has_hip_code(const Binary& binary) { return std::ranges::any_of(binary.sections, is_hips); }

Fact<std::vector<GpuUnit>> read_gpu_units(const File& file, const Binary& binary) {
  if (binary.sections.empty()) return absent(Absence::failed, {}, "the table of sections is missing");
  std::vector<GpuUnit> units;
  try {
    for (const BinarySection& section : binary.sections) {
      const bool nvidia = is_nvidias(section);
      if (!nvidia && !is_hips(section)) continue;
      if (!lies_within(section.offset, section.size, file.size())) throw Malformed("the GPU code is cut short");
      append(units, nvidia ? read_nvidia_units(file, section) : read_hip_units(file, section));
    }
  } catch (const Malformed& error) {
    return absent(Absence::failed, {}, error.what());
  }
  return {std::move(units), {}};
}

// The markers of ROCm's kpack tool, for ELF and for PE.
bool has_code_in_kpacks(const Binary& binary) {
  return std::ranges::any_of(binary.sections, [](const BinarySection& section) {
    return section.name == ".rocm_kpack_ref" || section.name == ".kpackrf";
  });
}

GpuTargets summarise_targets(const std::vector<GpuUnit>& units) {
  struct Tally {
    std::size_t units = 0;
    const GpuUnit* last = nullptr;
    Version ptx_isa;
  };
  const bool any_kernel = !std::ranges::all_of(units, holds_no_kernel);
  std::map<std::string, Tally> tallies;
  std::size_t most = 0;
  for (const GpuUnit& unit : units) {
    const bool counts = !any_kernel || !holds_no_kernel(unit);
    for (const GpuImage& image : unit) {
      Tally& tally = tallies[image.target];
      if (counts && tally.last != &unit) most = std::max(most, ++tally.units);
      tally.last = &unit;
      tally.ptx_isa = std::max(tally.ptx_isa, image.ptx_isa);
    }
  }
  GpuTargets targets;
  const auto is_packed = [](const GpuUnit& unit) { return !unit.empty() && unit.front().zstd; };
  targets.zstd = 2 * std::ranges::count_if(units, is_packed) > std::ssize(units);
  for (const auto& [target, tally] : tallies) {
    const bool supported = 2 * tally.units >= most && tally.units > 0;
    (supported ? targets.supported : targets.partial).push_back(target);
    if (supported) targets.ptx_isa = std::max(targets.ptx_isa, tally.ptx_isa);
  }
  std::ranges::sort(targets.supported, target_precedes);
  std::ranges::sort(targets.partial, target_precedes);
  return targets;
}

Version cuda_for_ptx(const Version& isa) {
  if (isa < Version{5, 0}) return {};
  if (isa < Version{6, 0}) return {8, 0};
  if (isa < Version{6, 3}) return {9, isa[1]};
  if (isa < Version{7, 0}) return {10, isa[1] - 3};
  if (isa[0] == 8 && isa[1] >= 6) return {12, isa[1] + 1};  // CUDA 12.5 and 12.6 share PTX 8.5
  return {isa[0] + 4, isa[1]};
}

}  // namespace gpudoctor
