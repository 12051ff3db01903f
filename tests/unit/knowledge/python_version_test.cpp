#include "knowledge/python_version.hpp"

#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("Python versions have the order of PEP 440's own example") {
  const Strings versions = words(
      "1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12.dev456 1.0a12 1.0b1.dev456 1.0b2 1.0b2.post345.dev456 1.0b2.post345 "
      "1.0rc1.dev456 1.0rc1 1.0 1.0.post456.dev34 1.0.post456 1.0.15 1.1.dev1 1.1.dev2025070112 1!0.1");
  for (std::size_t i = 1; i < versions.size(); ++i) {
    CAPTURE(versions[i]);
    CHECK(PythonVersion(versions[i - 1]) < PythonVersion(versions[i]));
  }
}

TEST_CASE("a Python version has several spellings") {
  for (const auto& pair : std::vector<Strings>{{"2.1.0rc1", "V2.1-RC.1"},
                                               {"1.0c1", "1.0preview1"},
                                               {"1.0a0", "1.0alpha"},
                                               {"1.0.post1", "1.0-1"},
                                               {"2.8.0", "2.8.0+cu128"},
                                               {"0.9.0.dev0", "0.9.0.dev-c697eea"}}) {
    CAPTURE(pair[1]);
    CHECK(PythonVersion(pair[0]) == PythonVersion(pair[1]));
  }
  CHECK(!PythonVersion("Could not collect").release);
}

TEST_CASE("a requirement tells a release from its candidates") {
  const auto meets = [](const char* version, const char* specifier) {
    return satisfies(PythonVersion(version), specifier);
  };
  CHECK(!meets("2.1.0rc1", "==2.1.0"));
  CHECK(!meets("2.1.0rc1", ">=2.1"));
  CHECK(meets("2.1.0rc1", "==2.1.*"));
  CHECK(!meets("2.0.0rc1", "<2"));
  CHECK(meets("2.0.0rc1", "<2.0.0rc2"));
  CHECK(!meets("1.7.post1", ">1.7"));
  CHECK(meets("9.10.2", ">=9.3, <10, !=9.4.*"));
  CHECK(meets("1.4.9", "~=1.4.5"));
  CHECK(!meets("1.5.0", "~=1.4.5"));
  CHECK(satisfies(Version("2.1.0"), "==2.1.0rc1"));
}

}  // namespace gpudoctor::testing
