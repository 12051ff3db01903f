#pragma once

#include "binary/loader.hpp"

namespace gpudoctor {

// The order of ld.so(8): RPATH, LD_LIBRARY_PATH, RUNPATH, the cache, the system's folders.
std::shared_ptr<const SearchOrder> glibc_search(const Host& host);

}  // namespace gpudoctor
