cmake_minimum_required(VERSION 3.20)
project(gpudoctor VERSION 0.2.0 LANGUAGES CXX)

option(GPUDOCTOR_TESTS "Build the unit tests and the simulated drivers" OFF)
option(GPUDOCTOR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPUDOCTOR_PINNED_LIBRARIES "Build the libraries from pinned sources, even if the system has them" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -ffunction-sections -fdata-sections")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
# Else clang refuses a precompiled header that comes from ccache.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
add_compile_definitions(GPUDOCTOR_VERSION="${PROJECT_VERSION}")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/packaging/cmake")
if(WIN32)
  include(Windows)
endif()
include(Dependencies)
include(Layers)
include(Resources)

# Each layer may include only itself and the layers that it uses, directly or not.
gpudoctor_layer(base src/base LIBRARIES gpudoctor_re2 gpudoctor_spdlog)
gpudoctor_layer(model src/model USES base LIBRARIES nlohmann_json::nlohmann_json)
gpudoctor_layer(knowledge rules/knowledge USES model)
gpudoctor_layer(engine src/engine USES model)
gpudoctor_layer(probes probes USES model knowledge
                LIBRARIES gpudoctor_vendor_headers gpudoctor_compression Threads::Threads ${CMAKE_DL_LIBS}
                          ${GPUDOCTOR_PLATFORM_LIBRARIES})
gpudoctor_layer(rules rules EXCEPT rules/knowledge USES engine knowledge)
gpudoctor_layer(render src/render USES engine knowledge)
gpudoctor_layer(report src/report USES engine knowledge LIBRARIES gpudoctor_compression)
gpudoctor_layer(cli src/cli USES probes rules render report LIBRARIES CLI11::CLI11)

gpudoctor_embed_resources(gpudoctor_base src probes rules)

add_executable(gpudoctor src/main.cpp ${GPUDOCTOR_PLATFORM_SOURCES})
target_link_libraries(gpudoctor PRIVATE gpudoctor_cli)
target_link_options(gpudoctor PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
include(Install)

file(GLOB_RECURSE folder_steps CONFIGURE_DEPENDS src/*.cmake probes/*.cmake rules/*.cmake)
if(GPUDOCTOR_TESTS)
  file(GLOB_RECURSE test_steps CONFIGURE_DEPENDS tests/*.cmake)
  list(APPEND folder_steps ${test_steps})
endif()
foreach(step IN LISTS folder_steps)
  include("${step}")
endforeach()
