# For the builds under sanitizers, which use clang. g++ gains less than ccache then spends on hashing.

set(standard_library ${PROJECT_SOURCE_DIR}/cmake/standard_library.h)
target_precompile_headers(nnferry_core PRIVATE ${standard_library})
target_precompile_headers(nnferry_rules PRIVATE ${standard_library})

# The test programs have the same compiler options, and share one.
get_directory_property(tests DIRECTORY tests/unit BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM tests test_support test_runtime)
target_precompile_headers(test_runtime PRIVATE ${standard_library} <gtest/gtest.h>)
foreach(test IN LISTS tests)
  target_precompile_headers(${test} REUSE_FROM test_runtime)
endforeach()
