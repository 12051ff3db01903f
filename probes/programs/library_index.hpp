// The libraries that lie on the machine, whether or not the loader looks there.
#pragma once

#include <mutex>

#include "probes/programs/python/site.hpp"

namespace gpudoctor {

class LibraryIndex {
 public:
  explicit LibraryIndex(const Site& site);

  // Fills in the other copies and versions. `requester` is the file that needs the library.
  void add_alternatives(NeededLibrary& library, const std::string& requester) const;
  // From the file's own name, its pip package or its header.
  std::optional<std::string> version_of(const std::string& path) const;

 private:
  std::optional<std::string> packaged_version(const std::string& path) const;
  void add_dll_alternatives(NeededLibrary& library) const;
  std::optional<std::string> dll_version(const std::string& path) const;
  const Strings& names_in(const std::string& folder) const;

  const Site& site_;
  Strings folders_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Strings> listings_;
};

}  // namespace gpudoctor
