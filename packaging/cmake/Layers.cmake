# Turns a folder into a library, and makes the build refuse an include that points the wrong way.
if(WIN32)
  set(GPUDOCTOR_OTHER_PLATFORM "_posix\\.cpp$")
else()
  set(GPUDOCTOR_OTHER_PLATFORM "_windows\\.cpp$")
endif()

function(gpudoctor_sanitize target)
  if(GPUDOCTOR_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    # The checks hold over a million addresses, which a position-independent program would relocate at every start.
    target_link_options(${target} PUBLIC -fsanitize=address,undefined -no-pie)
  endif()
endfunction()

# Most of a small file's compile time goes to the standard headers, so they are compiled once for all layers.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
add_library(gpudoctor_standard_headers STATIC "${PROJECT_BINARY_DIR}/empty.cpp")
target_precompile_headers(gpudoctor_standard_headers PRIVATE <algorithm> <array> <chrono> <cmath> <functional> <map>
                          <memory> <optional> <ranges> <set> <span> <stdexcept> <string> <variant> <vector>)
gpudoctor_sanitize(gpudoctor_standard_headers)

# The files of one folder compile as one unit. A file that includes a large library is not rebuilt for its neighbours.
function(gpudoctor_group_by_folder target)
  foreach(source IN LISTS ARGN)
    file(STRINGS "${source}" heavy REGEX "^#include [<\"](nlohmann/|CLI/|spdlog/|re2/|hwy/|windows\\.h)")
    get_filename_component(folder "${source}" DIRECTORY)
    string(REPLACE "/" "_" folder "${folder}")
    if(NOT heavy AND NOT source MATCHES "/main\\.cpp$")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# gpudoctor_layer(<name> <folder> [USES <layer>...] [LIBRARIES <library>...])
function(gpudoctor_layer name folder)
  cmake_parse_arguments(LAYER "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.cpp" "${folder}/*.hpp")
  set(sources ${files})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "${GPUDOCTOR_OTHER_PLATFORM}")

  string(REGEX REPLACE "^src/" "" allowed "${folder}")
  foreach(used IN LISTS LAYER_USES)
    get_target_property(inherited gpudoctor_${used} GPUDOCTOR_ALLOWED)
    string(APPEND allowed "|${inherited}")
  endforeach()
  set(stamp "${PROJECT_BINARY_DIR}/${name}.includes")
  string(REPLACE ";" "," file_list "${files}")
  list(TRANSFORM files PREPEND "${PROJECT_SOURCE_DIR}/")
  add_custom_command(OUTPUT "${stamp}" DEPENDS ${files} COMMENT "Checking the includes of ${folder}" VERBATIM
                     WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                     COMMAND "${CMAKE_COMMAND}" "-DALLOWED=(${allowed})" "-DFILES=${file_list}" "-DSTAMP=${stamp}"
                             -P packaging/cmake/CheckIncludes.cmake)

  add_library(gpudoctor_${name} STATIC ${sources} "${stamp}")
  gpudoctor_group_by_folder(gpudoctor_${name} ${sources})
  target_precompile_headers(gpudoctor_${name} REUSE_FROM gpudoctor_standard_headers)
  set_target_properties(gpudoctor_${name} PROPERTIES GPUDOCTOR_ALLOWED "${allowed}" LINKER_LANGUAGE CXX)
  target_include_directories(gpudoctor_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
  list(TRANSFORM LAYER_USES PREPEND gpudoctor_)
  target_link_libraries(gpudoctor_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_LIBRARIES})
  gpudoctor_sanitize(gpudoctor_${name})
endfunction()
