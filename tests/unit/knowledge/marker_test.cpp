#include "knowledge/marker.hpp"

#include <doctest/doctest.h>

namespace gpudoctor {

TEST_CASE("a marker holds, fails, or depends on what is not known") {
  const std::map<std::string, std::string> linux_311 = {{"python_version", "3.11"}, {"sys_platform", "linux"}};
  CHECK(marker_holds("python_version >= '3.9'", linux_311) == true);
  CHECK(marker_holds("'linux' not in sys_platform", linux_311) == false);
  CHECK(marker_holds("sys_platform == 'linux' or python_version < '3' and os_name == 'nt'", linux_311) == true);
  CHECK(marker_holds("(sys_platform == 'win32' or python_version < '3') and os_name == 'nt'", linux_311) == false);
  CHECK(!marker_holds("sys_platform == 'linux' and os_name == 'nt'", linux_311).has_value());
  CHECK(!marker_holds("(sys_platform == 'linux'", linux_311).has_value());
}

}  // namespace gpudoctor
