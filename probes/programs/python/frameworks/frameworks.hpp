#pragma once

#include "probes/programs/inspection.hpp"

namespace gpudoctor {

// Every package of src/knowledge/programs.csv that the interpreter would find.
std::vector<Framework> read_frameworks(const Site& site);

// read_NAME() of each framework there, which readers.cmake collects.
extern const std::map<std::string, void (*)(Inspection&)> framework_readers;
void read_extension(Inspection& extension);

// The makers' x86-64 wheels are compiled for AVX. conda's, and a wheel from a file or an address, may not be.
void expect_avx_of_official_wheel(Inspection& inspection);
// The roots of the toolkits that a framework finds without the loader's help, in the order that it tries them.
Strings toolkit_roots(const Site& site);

}  // namespace gpudoctor
