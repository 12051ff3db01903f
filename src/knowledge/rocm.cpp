#include "knowledge/rocm.hpp"

#include "base/table.hpp"

namespace gpudoctor {

const std::vector<GfxTarget>& gfx_targets() {
  static const auto all = [] {
    std::vector<GfxTarget> list;
    for (const Row& row : read_table("src/knowledge/rocm.csv")) {
      list.push_back({row["gfx"], Version(row["first_rocm"]), Version(row["last_rocm"]), row["hsa_override"]});
    }
    return list;
  }();
  return all;
}

const GfxTarget* gfx_target(std::string_view gfx) {
  return find_where(gfx_targets(), [&](const GfxTarget& target) { return target.gfx == gfx; });
}

// The APUs in the processor table of LLVM's AMDGPU guide, from Vega on.
bool is_integrated_gfx(std::string_view gfx) {
  return gfx.starts_with("gfx115") ||
         has(words("gfx902 gfx909 gfx90c gfx1013 gfx1033 gfx1035 gfx1036 gfx1037 gfx1103"), gfx);
}

std::string sibling_of(std::string_view gfx) {
  const GfxTarget* known = gfx_target(gfx);
  return known && !known->working_override.empty() ? gfx_name(Version(known->working_override)) : "";
}

std::string gfx_name(const Version& version) { return cat("gfx", version[0], hex(version[1]), hex(version[2])); }

Version gfx_version(std::string_view gfx) {
  gfx = gfx.substr(0, gfx.find(':'));
  if (!gfx.starts_with("gfx") || gfx.size() < 6 || gfx.size() > 7) return {};
  const auto major = parse_int(gfx.substr(3, gfx.size() - 5));
  const auto minor = parse_int(gfx.substr(gfx.size() - 2, 1), 16);
  const auto step = parse_int(gfx.substr(gfx.size() - 1), 16);
  if (!major || !minor || !step) return {};
  return {static_cast<int>(*major), static_cast<int>(*minor), static_cast<int>(*step)};
}

}  // namespace gpudoctor
