#include "knowledge/gpu_code.hpp"

#include <map>

namespace gpudoctor {
namespace {

// sm_90a is {90, 'a'}; compute_120 is {120, 0, ptx}.
struct NvidiaTarget {
  int number = 0;
  char suffix = 0;
  bool ptx = false;
};

std::optional<NvidiaTarget> parse_nvidia_target(std::string_view name) {
  const bool ptx = name.starts_with("compute_");
  if (!ptx && !name.starts_with("sm_")) return {};
  const auto number = parse_int(name.substr(name.find('_') + 1));
  if (!number || *number < 10 || *number > 9999) return {};
  const char last = name.back();
  return NvidiaTarget{static_cast<int>(*number), last == 'a' || last == 'f' ? last : '\0', ptx};
}

bool reaches_card(const NvidiaTarget& code, int card) {
  if (code.suffix == 'a') return code.number == card;
  if (code.ptx && code.suffix != 'f') return code.number <= card;
  return code.number / 10 == card / 10 && code.number <= card;
}

CodeFit nvidia_code_fit(const Strings& architectures, int card, DriverFit driver) {
  bool has_ptx = false;
  for (const std::string& name : architectures) {
    const auto code = parse_nvidia_target(name);
    if (!code || !reaches_card(*code, card)) continue;
    if (!code->ptx) return CodeFit::native;
    has_ptx = true;
  }
  if (!has_ptx) return CodeFit::no_code;
  if (driver == DriverFit::unknown) return CodeFit::unknown;
  return driver == DriverFit::full ? CodeFit::compiled_by_driver : CodeFit::ptx_too_new;
}

// The members of LLVM's generic targets, from its AMDGPU user guide.
bool generic_target_covers(std::string_view generic, std::string_view card) {
  static const std::map<std::string_view, Strings> members = {
      {"gfx9-generic", {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"}},
      {"gfx9-4-generic", {"gfx942", "gfx950"}},
      {"gfx10-1-generic", {"gfx101?"}},
      {"gfx10-3-generic", {"gfx103?"}},
      {"gfx11-generic", {"gfx110?", "gfx115?"}},
      {"gfx12-generic", {"gfx120?"}}};
  const auto family = members.find(generic);
  if (family == members.end()) return false;
  return std::ranges::any_of(family->second, [&](const std::string& member) { return wildcard_match(member, card); });
}

std::string_view without_features(std::string_view gfx) { return gfx.substr(0, gfx.find(':')); }

CodeFit amd_code_fit(const Strings& architectures, std::string_view card) {
  for (const std::string& name : architectures) {
    const std::string_view code = without_features(name);
    if (code == card || generic_target_covers(code, card)) return CodeFit::native;
  }
  return has(architectures, "amdgcnspirv") ? CodeFit::compiled_by_driver : CodeFit::no_code;
}

}  // namespace

CodeFit code_fit(const Strings& architectures, std::string_view card, const Version& built_with,
                 const Version& ceiling) {
  if (architectures.empty()) return CodeFit::unknown;
  if (card.starts_with("gfx")) return amd_code_fit(architectures, without_features(card));
  const auto target = parse_nvidia_target(card);
  return target ? nvidia_code_fit(architectures, target->number, driver_fit(built_with, ceiling)) : CodeFit::unknown;
}

DriverFit driver_fit(const Version& built_with, const Version& ceiling) {
  constexpr int first_minor_compatible_major = 11;
  if (!built_with || !ceiling) return DriverFit::unknown;
  if (built_with.first(2) <= ceiling.first(2)) return DriverFit::full;
  const bool compatible = built_with[0] == ceiling[0] && built_with[0] >= first_minor_compatible_major;
  return compatible ? DriverFit::minor_compatible : DriverFit::too_old;
}

bool are_compatible(const Version& cuda, const Version& other) {
  const std::size_t parts = cuda[0] < 11 && cuda.size() > 1 && other.size() > 1 ? 2 : 1;
  return cuda.first(parts) == other.first(parts);
}

}  // namespace gpudoctor
