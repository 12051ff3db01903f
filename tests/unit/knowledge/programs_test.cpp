#include "knowledge/packages.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("every trait in the table of programs is a known one") {
  const Strings known = words(replace_all(enum_names(Trait{}), ",", " "));
  for (const GpuPackage& package : gpu_packages()) {
    for (const std::string& trait : package.traits) CHECK_MESSAGE(has(known, trait), trait);
  }
}

}  // namespace gpudoctor::testing
