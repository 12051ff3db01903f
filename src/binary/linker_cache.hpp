#pragma once

#include "os/host.hpp"

namespace gpudoctor {

struct CachedLibrary {
  std::string name;
  std::string path;
  int flags = 0;  // 0x0303 for x86-64, 0x0a03 for AArch64, 0x0003 for i386
};

// The entries of glibc's /etc/ld.so.cache, in the order that the loader tries them. Empty for a corrupt file.
std::vector<CachedLibrary> parse_linker_cache(std::string_view bytes);
std::vector<CachedLibrary> read_linker_cache(const Host& host);

}  // namespace gpudoctor
