// Whether compiled GPU code runs on a card, under a driver.
#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpudoctor {

enum class CodeFit {
  native,              // machine code that the card runs
  compiled_by_driver,  // only PTX, which this driver compiles at first use
  ptx_too_new,         // only PTX, from a newer CUDA than the driver: minor-version compatibility does not cover it
  no_code,
  unknown,  // an empty list, an unknown card, or only PTX and an unknown version
};

// `architectures`: sm_86, sm_90a, sm_100f, compute_120, gfx90a:xnack-, gfx11-generic. `card`: sm_89, gfx1030.
// `built_with` is the build's CUDA version and `ceiling` the newest that the driver supports; either may be empty.
CodeFit code_fit(const Strings& architectures, std::string_view card, const Version& built_with = {},
                 const Version& ceiling = {});

enum class DriverFit {
  full,
  minor_compatible,  // the same major from CUDA 11 on: machine code runs, newer PTX does not
  too_old,
  unknown,
};

DriverFit driver_fit(const Version& built_with, const Version& ceiling);

// Whether libraries and code of two CUDA releases mix, as minor releases do from 11 on.
bool are_compatible(const Version& cuda, const Version& other);

}  // namespace gpudoctor
