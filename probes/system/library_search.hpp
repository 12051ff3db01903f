#pragma once

#include "binary/linker_cache.hpp"
#include "model/nvidia.hpp"

namespace gpudoctor {

// Where glibc's loader looks for a library that a program opens by name, when the program has no paths of its own.
class LibrarySearch {
 public:
  explicit LibrarySearch(const Host& host);

  // The file that would load, as the loader spells it.
  Fact<std::string> find(const std::string& name) const;
  // The same, but `failed` with the reason where the loader would stop at a broken file.
  Fact<std::string> find_sound(const std::string& name) const;
  // The broken file that ends the search; or, where it finds nothing, one for another processor in the library's place.
  std::optional<BrokenLibrary> broken(const std::string& name) const;
  // Why no loader takes this file, if its contents say so.
  std::optional<std::string> damage_of(const std::string& path) const;
  // Every file for this processor on the search path or in `more_folders` whose name fits the pattern, with links
  // resolved.
  Strings copies(const std::string& pattern, const Strings& more_folders = {}) const;

 private:
  bool is_candidate(const std::string& path) const;
  // Each place that is tried, in order, with the step of the search as its source.
  std::vector<Fact<std::string>> places_of(const std::string& name) const;

  const Host& host_;
  std::optional<std::string> machine_;
  Strings chosen_folders_;
  std::vector<CachedLibrary> cache_;
  Strings default_folders_;
};

}  // namespace gpudoctor
