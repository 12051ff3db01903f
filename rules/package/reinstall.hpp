#pragma once

#include "engine/rule.hpp"

namespace gpudoctor {

// The same release again, from the same place, whatever is on disk.
Installation reinstallation_of(const System& facts, const Distribution& distribution);
// A fix that has no command when a tagged build, which PyPI never has, is on no known index.
Remedy install_if_published(const System& facts, const Message& text, const Installation& installation);

}  // namespace gpudoctor
