# Defines framework_readers from the rows of programs.csv that extend nothing. A row without its reader does not link.
set(programs "${PROJECT_SOURCE_DIR}/src/knowledge/programs.csv")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${programs}")
file(STRINGS "${programs}" frameworks REGEX "^[a-z0-9_]+,[^,]*,[^,]*,[^,]*,,")
list(TRANSFORM frameworks REPLACE ",.*" "")
list(TRANSFORM frameworks REPLACE ".+" "void read_\\0(Inspection&)" OUTPUT_VARIABLE declarations)
list(TRANSFORM frameworks REPLACE ".+" "{\"\\0\", read_\\0}" OUTPUT_VARIABLE entries)
list(JOIN entries ", " entries)
file(CONFIGURE OUTPUT generated/framework_readers.cpp CONTENT [[
#include "probes/programs/python/frameworks/frameworks.hpp"
namespace gpudoctor {
@declarations@;
const std::map<std::string, void (*)(Inspection&)> framework_readers{@entries@};
}
]] @ONLY)
target_sources(gpudoctor_probes PRIVATE "${PROJECT_BINARY_DIR}/generated/framework_readers.cpp")
