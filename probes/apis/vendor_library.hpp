#pragma once

#include "os/host.hpp"
#include "os/library.hpp"
#include "os/trust.hpp"
#include "probes/platform.hpp"

namespace gpudoctor {

// Inside a worker: opens the first of these that exists, and announces it, since a library's constructors can hang.
Fact<Library> open_vendor_library(const Strings& names);
inline Fact<Library> open_vendor_library(VendorLibrary library) { return open_vendor_library(library_names(library)); }

// How the file that the loader would pick may be opened. `devices` are as in clearance_for().
Clearance clearance_to_load(const Host& host, const Strings& names, const Strings& devices = {});

// The file that loaded, as a fact for the report.
Fact<std::string> path_of(const Fact<Library>& library);

}  // namespace gpudoctor
