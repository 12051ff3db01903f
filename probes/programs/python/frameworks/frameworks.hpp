#pragma once

#include <mutex>

#include "probes/programs/inspection.hpp"

namespace gpudoctor {

// An interpreter as it stands before any import, and after that of each framework.
class Imports {
 public:
  explicit Imports(const Site& environment) : site(environment) {}

  // Reads every package of src/knowledge/programs.csv that the interpreter would find.
  void read_frameworks();
  // With null, before any import.
  const Loader& after(const Framework* framework);
  const LibraryIndex& index();

  const Site& site;
  std::vector<Framework> frameworks;

 private:
  std::mutex mutex_;  // packages are read side by side, and the first that needs these two makes them
  std::optional<LibraryIndex> index_;
  std::optional<Loader> start_;
  std::map<std::string, Loader> after_import_;
};

// read_NAME() of each framework there, which readers.cmake collects.
extern const std::map<std::string, void (*)(Inspection&)> framework_readers;
void read_extension(Inspection& extension);

// The makers' x86-64 wheels are compiled for AVX. conda's, and a wheel from a file or an address, may not be.
void expect_avx_of_official_wheel(Inspection& inspection);
// The roots of the toolkits that a framework finds without the loader's help, in the order that it tries them.
Strings toolkit_roots(const Site& site);

}  // namespace gpudoctor
