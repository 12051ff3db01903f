find_package(doctest REQUIRED)
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" tests/unit/*.cpp)
list(FILTER unit_sources EXCLUDE REGEX "${GPUDOCTOR_OTHER_PLATFORM}")
add_executable(unit_tests ${unit_sources})
gpudoctor_group_by_folder(unit_tests ${unit_sources})
target_precompile_headers(unit_tests PRIVATE ${GPUDOCTOR_STANDARD_HEADERS} <sstream> tests/unit/support.hpp)
# It has doctest's header define the runner.
set_source_files_properties(tests/unit/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(unit_tests PRIVATE gpudoctor_cli gpudoctor_vendor_headers doctest::doctest)
target_compile_definitions(unit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Optimising the tests would take longer than running them.
target_compile_options(unit_tests PRIVATE -O0)
gpudoctor_sanitize(unit_tests)
