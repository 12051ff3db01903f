# Checks the TOML files under src and rules, and compiles them to C++ tables and to the constants of rules/causes.hpp.
find_package(Python 3.8 REQUIRED COMPONENTS Interpreter)
file(GLOB_RECURSE toml_files CONFIGURE_DEPENDS src/*.toml rules/*.toml)
file(GLOB table_scripts CONFIGURE_DEPENDS packaging/tables/*.py)
set(vocabulary "${PROJECT_SOURCE_DIR}/rules/messages/vocabulary.csv")
set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(OUTPUT "${generated}/tables.stamp"
                   BYPRODUCTS "${generated}/catalog_tables.cpp" "${generated}/message_tables.cpp"
                              "${generated}/rules/causes.hpp" "${generated}/rules/hints.hpp"
                   DEPENDS ${toml_files} "${vocabulary}" ${table_scripts} COMMENT "Compiling the TOML files" VERBATIM
                   COMMAND Python::Interpreter -B "${PROJECT_SOURCE_DIR}/packaging/tables/compile_tables.py" "${generated}"
                           "${vocabulary}" ${toml_files}
                   COMMAND "${CMAKE_COMMAND}" -E touch "${generated}/tables.stamp")
add_custom_target(gpudoctor_tables DEPENDS "${generated}/tables.stamp")

target_sources(gpudoctor_engine PRIVATE "${generated}/catalog_tables.cpp")
target_sources(gpudoctor_knowledge PRIVATE "${generated}/message_tables.cpp")
add_dependencies(gpudoctor_engine gpudoctor_tables)
add_dependencies(gpudoctor_knowledge gpudoctor_tables)
target_include_directories(gpudoctor_rules PUBLIC "${generated}")
