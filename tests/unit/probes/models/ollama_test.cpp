#include "probes/models/ollama.hpp"

#include "tests/unit/support.hpp"

namespace gpudoctor {
namespace {

TEST_CASE("a unit's variables may be quoted, continued, replaced and cleared") {
  Environment variables;
  apply_unit_variables("[Service]\nEnvironment=\"A=b c\" D='e' \\\n  F=g\n# Environment=A=x\nEnvironmentFile=H=i\n",
                       variables);
  apply_unit_variables("Environment = F=h\r\n", variables);
  CHECK(variables == Environment{{"A", "b c"}, {"D", "e"}, {"F", "h"}});
  apply_unit_variables("Environment=\n", variables);
  CHECK(variables.empty());
}

}  // namespace
}  // namespace gpudoctor
