#include "probes/apis/vendor_library.hpp"

#include "os/os.hpp"
#include "probes/apis/entry.hpp"
#include "probes/system/library_search.hpp"

namespace gpudoctor {

Clearance clearance_to_load(const Host& host, const Strings& names, const Strings& devices) {
  if (!os::is_privileged()) return {};
  const LibrarySearch search(host);
  for (const std::string& name : names) {
    if (const auto path = search.find(name)) return clearance_for({*path}, devices);
  }
  return {};
}

Fact<Library> open_vendor_library(const Strings& names) {
  // A worker that is still root was not started for this library's owner.
  const Clearance clearance = clearance_to_load(Host::live(), names);
  if (clearance.why_untrusted) return *clearance.why_untrusted;
  if (clearance.owner) return absent(Absence::untrusted, names.front());
  Fact<Library> library;
  for (const std::string& name : names) {
    announce(cat("dlopen(", name, ')'));
    library = Library::open(name);
    if (!library.is_absent()) break;
  }
  return library;
}

Fact<std::string> path_of(const Fact<Library>& library) { return library.transform(&Library::path); }

}  // namespace gpudoctor
