# For the presets `sanitize` and `threads`. Included once the targets exist.

# Further arguments are headers to precompile.
function(nnferry_precompile target)
  target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/standard_library.h ${ARGN})
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")  # for ccache
endfunction()

nnferry_precompile(nnferry_core)
if(NNFERRY_FUZZ)
  target_compile_options(nnferry_core PRIVATE -fsanitize=fuzzer-no-link)
endif()
# Instrumented, the kernels take too long to compile at -O3, and to run with a trace of each comparison.
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-sanitize=fuzzer-no-link" SKIP_PRECOMPILE_HEADERS ON)

# The folders of src/ that the tests to be built do not link.
if(NNFERRY_LEFT_OUT)
  list(FILTER library_sources EXCLUDE REGEX "/src/(${NNFERRY_LEFT_OUT})/")
  set_property(TARGET nnferry_core PROPERTY SOURCES ${library_sources})
endif()

get_directory_property(test_targets DIRECTORY tests/unit BUILDSYSTEM_TARGETS)
foreach(target IN LISTS test_targets)
  nnferry_precompile(${target} <gtest/gtest.h>)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
