#pragma once

#include "os/host.hpp"

namespace gpudoctor {

struct CachedLibrary {
  std::string name;
  std::string path;
};

// The entries of glibc's /etc/ld.so.cache, in the order that the loader tries them. Empty for a corrupt file.
std::vector<CachedLibrary> parse_linker_cache(std::string_view bytes);
std::vector<CachedLibrary> read_linker_cache(const Host& host);

}  // namespace gpudoctor
