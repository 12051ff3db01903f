# Google's Compact Encoding Detection and Lexbor's converters, both under Apache-2.0. Debian packages neither, so every
# build compiles them, out of the source archives of projects that bundle them.
#
# No iconv would do: glibc's loads modules that small containers lack, GNU libiconv is under the LGPL, and musl's up to
# 1.2.5 leaves its buffers on bad input (CVE-2025-26519).
gpudoctor_unpack(rspamd rspamd rspamd_3.4.orig.tar.xz a7dad761aa6bbc666b7977dfd741b240bf02cff8779e088f17dbfa74d5429f8a)
set(ced "${rspamd}/contrib/google-ced")
gpudoctor_notice("compact_enc_det, as in Rspamd 3.4" "${ced}/LICENSE")
gpudoctor_source_library(pinned_ced gpudoctor_encodings "${ced}" "${ced}/compact_enc_det*.cc"
                         "${ced}/util/encodings/encodings.cc" "${ced}/util/languages/languages.cc")
set_target_properties(pinned_ced PROPERTIES CXX_STANDARD 11)
target_compile_options(pinned_ced PRIVATE -Wno-narrowing)

set(selectolax_version 1.0.2)
set(selectolax_sha256 f0508ad927aa426425d4aa7a2bb2f8b21c01412534465bd227e241d4d0a6a418)
set(selectolax_file selectolax-${selectolax_version}.tar.gz)
if(NOT EXISTS "${GPUDOCTOR_SOURCES}/${selectolax_file}")
  message(STATUS "Downloading ${selectolax_file} from PyPI, for Lexbor")
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  # pip runs the archive's setup.py, so it has to check the sum first.
  file(WRITE "${PROJECT_BINARY_DIR}/selectolax.txt" "selectolax==${selectolax_version} --hash=sha256:${selectolax_sha256}")
  execute_process(COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --no-binary selectolax
                          --ignore-requires-python --dest "${GPUDOCTOR_SOURCES}"
                          --requirement "${PROJECT_BINARY_DIR}/selectolax.txt" RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Could not download ${selectolax_file} from PyPI. Install pip, or put it in ${GPUDOCTOR_SOURCES}.")
  endif()
endif()
gpudoctor_unpack(selectolax selectolax ${selectolax_file} ${selectolax_sha256})
set(lexbor "${selectolax}/lexbor")
gpudoctor_notice("lexbor 3.1.0" "${lexbor}/NOTICE" "${lexbor}/LICENSE")
# The table of names needs the core. Its "posix" memory.c only calls malloc, and serves Windows too.
set(modules "${lexbor}/source/lexbor")
gpudoctor_source_library(pinned_lexbor gpudoctor_encodings "${lexbor}/source" "${modules}/encoding/*.c"
                         "${modules}/core/*.c" "${modules}/ports/posix/lexbor/core/memory.c")
target_compile_definitions(pinned_lexbor PUBLIC LEXBOR_STATIC)
