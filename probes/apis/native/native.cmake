# The CPU's kernels are measured, so they are optimised and unchecked in every kind of build.
find_path(hwy_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(gpudoctor_probes SYSTEM PRIVATE "${hwy_INCLUDE_DIR}")
set_source_files_properties(
  "${PROJECT_SOURCE_DIR}/probes/apis/native/native_kernels.cpp"
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON
             COMPILE_OPTIONS "-O2;-fno-sanitize=all"
             COMPILE_DEFINITIONS "NDEBUG;HWY_DISABLED_TARGETS=(HWY_SSE4|(HWY_AVX3-1))")
# MinGW's g++ spills wide vectors to a stack that Windows aligns to 16 bytes only.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_property(SOURCE "${PROJECT_SOURCE_DIR}/probes/apis/native/native_kernels.cpp" APPEND
               PROPERTY COMPILE_OPTIONS -Wa,-muse-unaligned-vector-move)
endif()
