#include "probes/programs/native/systemd.hpp"

#include <doctest/doctest.h>

namespace gpudoctor {
namespace {

UnitSettings settings_of(std::initializer_list<std::string_view> files) {
  UnitSettings settings;
  for (const std::string_view text : files) apply_unit_file(settings, text);
  return settings;
}

TEST_CASE("a unit's variables are read as systemd reads them") {
  const UnitSettings settings =
      settings_of({"[Unit]\nEnvironment=UNIT=1\n[Service]\r\nEnvironment=\"A=1 2\" 'B=50%%' \\\n"
                   "# a comment\n  C=\n;Environment=D=1\n",
                   "Environment=OUTSIDE=1\n[Service]\rEnvironment = A=3"});
  CHECK(settings.environment == Environment{{"A", "3"}, {"B", "50%"}, {"C", ""}});
}

TEST_CASE("an empty value clears what earlier files have set") {
  const UnitSettings settings =
      settings_of({"[Service]\nEnvironment=A=1\nSupplementaryGroups=video\nExecStart=/a serve",
                   "[Service]\nEnvironment=\nSupplementaryGroups=\nExecStart=\nExecStart=-\"/b c\" serve"});
  CHECK(settings.environment.empty());
  CHECK(settings.groups.empty());
  CHECK(settings.command == Strings{"/b c", "serve"});
}

}  // namespace
}  // namespace gpudoctor
