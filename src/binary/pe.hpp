#pragma once

#include "binary/binary.hpp"

namespace gpudoctor {

// Reads a Windows program or DLL of either word size. What it loads on first use is left out. Throws Malformed.
Binary read_pe(const File& file);

}  // namespace gpudoctor
