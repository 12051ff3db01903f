// The answer of `plan`.
#pragma once

#include <chrono>

#include "actions/resolver.hpp"
#include "engine/catalog.hpp"

namespace gpudoctor {

// Another machine than the one that the facts describe, with the same system and Python.
struct Elsewhere {
  Strings cards;  // sm_86, gfx1030
  std::optional<std::string> driver;

  bool is_here() const { return cards.empty() && !driver; }
};

// The wish's `cpu` is set here, for a machine without a GPU that the framework can use.
Plan plan_install(Facts here, Wish wish, const Elsewhere& elsewhere, Language language, std::chrono::sys_days today);

// sm_86 for "sm_86", "8.6" or "86"; a generation's name gives its oldest member; gfx1030 stays. Empty for another.
std::optional<std::string> architecture_named(std::string_view name);

}  // namespace gpudoctor
