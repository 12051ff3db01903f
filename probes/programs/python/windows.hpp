// Where Python on Windows finds DLLs, and where installers leave them.
#pragma once

#include "binary/loader.hpp"
#include "probes/programs/python/site.hpp"

namespace gpudoctor {

// The interpreter as it stands before the first import.
Loader started_on_windows(const Site& site);

// The folders in which a toolkit keeps its DLLs.
Strings toolkit_dll_folders(const Host& host, const std::string& root);
// The same for the toolkit of one release of CUDA, such as "11.8".
Strings dll_folders_of_cuda(const Host& host, const std::string& release);
// Wherever a GPU library may lie, whether or not a program looks there.
Strings known_dll_folders(const Site& site);

}  // namespace gpudoctor
