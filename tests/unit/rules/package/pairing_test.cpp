#include "tests/unit/support.hpp"

namespace gpudoctor::testing {
namespace {

std::string verdict_on_pair(const char* torch, const char* torchvision, const char* requirement) {
  Facts facts = nvidia_machine();
  facts.python.distributions =
      known(std::vector<Distribution>{{.name = "torch", .version = torch},
                                      {.name = "torchvision",
                                       .version = torchvision,
                                       .dependencies = known(std::vector<Dependency>{{"torch", requirement}})}});
  return verdict(facts, "package.version-mismatch");
}

}  // namespace

TEST_CASE("a rebuild of torch meets a requirement by its distribution's version") {
  Facts facts = nvidia_machine();
  facts.frameworks = {{.name = "torch", .version = "2.6.0"}};
  const auto requirement = known(std::vector<Dependency>{{"torch", "==2.6.0.post100"}});
  facts.python.distributions =
      known(std::vector<Distribution>{{.name = "torch", .version = "2.6.0.post100"},
                                      {.name = "torchvision", .version = "0.21.0", .dependencies = requirement}});
  CHECK(verdict(facts, "package.version-mismatch") == "passed");
}

TEST_CASE("a candidate or a nightly is not the release that an extension asks for") {
  CHECK(verdict_on_pair("2.1.0", "0.16.0", "==2.1.0") == "passed");
  CHECK(verdict_on_pair("2.1.0rc1", "0.16.0", "==2.1.0") == "warning");
  CHECK(verdict_on_pair("2.9.0", "0.24.0.dev20250701", "==2.9.0.dev20250701") == "warning");
}

TEST_CASE("a nightly, NGC's build or conda-forge's rebuild of torch stands for its release") {
  CHECK(verdict_on_pair("2.6.0a0+git1eba9b3", "0.21.0", "==2.6.0") == "passed");
  CHECK(verdict_on_pair("2.6.0a0+df5bbc09d1.nv24.12", "0.20.0a0", "==2.6.0a0+df5bbc0.nv24.12") == "passed");
  CHECK(verdict_on_pair("2.6.0a0+ecf3bae40a.nv25.01", "0.20.0a0", ">=2.6.0") == "passed");
  CHECK(verdict_on_pair("2.9.0.dev20250701+cu128", "0.24.0.dev20250702+cu128", "==2.9.0.dev20250702") == "passed");
  CHECK(verdict_on_pair("2.5.1.post303", "0.20.1", "==2.5.1") == "passed");
  CHECK(verdict_on_pair("2.8.0", "0.23.0", "==2.8.0+cu128") == "passed");
  CHECK(verdict_on_pair("2.7.0a0+git1eba9b3", "0.21.0", "==2.6.0") == "error");
}

}  // namespace gpudoctor::testing
