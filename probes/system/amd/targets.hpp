// The cards that ROCm's libraries have code for, where that code lies in files of its own.
#pragma once

#include "os/host.hpp"

namespace gpudoctor {

// Of the rocBLAS in this folder, which stops a program on a card that it has no kernel files for.
Strings rocblas_targets(const Host& host, const std::string& library_folder);
// Of the archives in this folder's .kpack, where AMD's multi-arch builds keep the code that other builds link in.
Strings kpack_targets(const Host& host, const std::string& folder);

}  // namespace gpudoctor
