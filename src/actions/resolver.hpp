// Which published build fits a machine. `plan` and the fixes of `check` both ask here.
#pragma once

#include "actions/installer.hpp"

namespace gpudoctor {

struct Wish {
  std::string framework;     // as imported
  std::string version = {};  // "2.8.0", "2.8.0+cpu" or "2.8"; empty for the newest that fits
  bool strict = false;       // else the nearest release that fits will do
  bool cpu = false;          // a build without GPU support
  std::string variant = {};  // only this one: cu126
};

struct Resolution {
  const Build* build = nullptr;  // null when none fits
  std::string version;
  std::vector<Message> reasons;  // why this one; without one, what would have to change
};

// What the target leaves unknown does not rule a build out, but an unknown vendor counts as NVIDIA.
Resolution pick_build(const Target& target, const Wish& wish);
// Set where an integrated Radeon is better off with the CPU build: no GPU build fits, or it needs a ROCm that is
// absent.
std::optional<Message> reason_to_stay_on_cpu(const Target& target, const Wish& wish);

// The steps that put the resolution's build in place of whatever is installed.
Installation installation_of(const System& facts, const Target& target, const Wish& wish, const Resolution& resolution);

// "[device-gfx1100]": the extras that bring the code of one of AMD's multi-arch builds for the target's cards.
std::string device_extras(const Target& target);
// What to ask pip for, to get the torchvision or torchaudio that goes with this torch, such as 2.12.0+cu126.
std::string companion_requirement(const std::string& name, const std::string& torch, const std::string& extras);

// The fix that replaces whatever is installed of a framework by a GPU build that fits, keeping `installed_version` if
// it can. It removes every twin first, and moves torchvision and torchaudio along. When no build fits it has no
// command, and says what would have to change.
Remedy install_gpu_build(const System& facts, const std::string& framework, const std::string& installed_version = {});
// The same for a CPU build.
Remedy install_cpu_build(const System& facts, const std::string& framework, const std::string& installed_version = {});

// The same release again, from the same place, whatever is on disk.
Installation reinstallation_of(const System& facts, const Distribution& distribution);
// A fix that has no command when a tagged build, which PyPI never has, is on no known index.
Remedy install_if_published(const System& facts, const Message& text, const Installation& installation);

}  // namespace gpudoctor
