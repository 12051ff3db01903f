#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpudoctor {

struct GfxTarget {
  std::string gfx;
  Version first_rocm;            // empty when no release lists it
  Version last_rocm;             // empty while supported
  std::string working_override;  // the HSA_OVERRIDE_GFX_VERSION that lets it run a sibling's code
};

const std::vector<GfxTarget>& gfx_targets();
const GfxTarget* gfx_target(std::string_view gfx);
// The card whose code this one runs under its working override; empty where it has none.
std::string sibling_of(std::string_view gfx);
// Whether the target is part of a processor.
bool is_integrated_gfx(std::string_view gfx);
// The last release that the table was checked against.
inline Version newest_known_rocm() { return {7, 2}; }
// gfx1030 for 10.3.0, gfx90a for 9.0.10.
std::string gfx_name(const Version& version);
// The reverse; empty for a name of another form.
Version gfx_version(std::string_view gfx);

}  // namespace gpudoctor
