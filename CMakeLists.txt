cmake_minimum_required(VERSION 3.22)
project(nnferry VERSION 0.2.0 LANGUAGES NONE)

include(cmake/missing.cmake)
nnferry_require_compiler()
enable_language(C CXX)

option(NNFERRY_TESTS "Build the unit tests" ON)
option(NNFERRY_PYTHON "Build the Python module" OFF)
option(NNFERRY_PERMISSIVE "Link only those parts of the system's libarchive and libtiff that need no copyleft library" OFF)
option(NNFERRY_SANITIZED "Tune the build for clang's sanitizers, which the compiler flags choose" OFF)
option(NNFERRY_FUZZ "Build the libFuzzer targets" OFF)
option(NNFERRY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into the program, the shared library and the Python module, which export little.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

add_library(nnferry_warnings INTERFACE)
target_compile_options(nnferry_warnings INTERFACE
  -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
  # GCC 12 reports these inside std::string and std::vector, on correct code.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow
                           -Wno-stringop-overread -Wno-free-nonheap-object>
  # GCC takes the files of a unity batch for headers.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  $<$<BOOL:${NNFERRY_WERROR}>:-Werror>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB public_api_sources CONFIGURE_DEPENDS src/library/*.cpp)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
list(FILTER kernel_sources EXCLUDE REGEX "/instruction_set.cpp$")  # a compiled model has its own
file(GLOB_RECURSE step_sources CONFIGURE_DEPENDS src/runtime/steps/*.cpp)
list(APPEND step_sources ${PROJECT_SOURCE_DIR}/src/runtime/call.cpp ${PROJECT_SOURCE_DIR}/src/runtime/thread_pool.cpp)
file(GLOB standalone_sources CONFIGURE_DEPENDS src/runtime/standalone/*.cpp)
# These layers only direct the others, where the time is spent. See cmake/optimization.cmake.
set(rule_layers api compiler draw edits mxnet opset probe rewrite simplify target verify)
if(NNFERRY_SANITIZED)
  list(APPEND rule_layers engine lossy)  # they need not be fast there
endif()
list(TRANSFORM rule_layers REPLACE ".+" "src/\\0/*.cpp" OUTPUT_VARIABLE rule_patterns)
file(GLOB_RECURSE rule_sources CONFIGURE_DEPENDS ${rule_patterns})
list(REMOVE_ITEM library_sources ${public_api_sources} ${command_sources} ${kernel_sources} ${step_sources}
                 ${standalone_sources} ${rule_sources})

# A build for a few tests names the folders of src/ that they need. Its linker must discard unused functions.
if(NNFERRY_ONLY)
  list(JOIN NNFERRY_ONLY "|" folders)
  list(FILTER library_sources INCLUDE REGEX "/src/(${folders})/")
  list(FILTER rule_sources INCLUDE REGEX "/src/(${folders})/")
endif()

add_library(nnferry_kernels OBJECT ${kernel_sources})
target_include_directories(nnferry_kernels PRIVATE src)
target_link_libraries(nnferry_kernels PRIVATE deps::fmt deps::highway nnferry_warnings)
# Without contraction, a fused Mul and Add round as they do in the reference kernels.
target_compile_options(nnferry_kernels PRIVATE -ffp-contract=off)
nnferry_batch_kernels(nnferry_kernels)

add_library(nnferry_steps OBJECT ${step_sources})
target_include_directories(nnferry_steps PRIVATE src)
target_link_libraries(nnferry_steps PRIVATE deps::highway nnferry_warnings)
nnferry_batch(nnferry_steps)

add_library(nnferry_rules OBJECT ${rule_sources})
target_include_directories(nnferry_rules PRIVATE src)
target_link_libraries(nnferry_rules PRIVATE ${NNFERRY_LIBRARIES} nnferry_warnings)
nnferry_batch(nnferry_rules)

add_library(nnferry_core STATIC ${library_sources})
nnferry_batch(nnferry_core)
target_include_directories(nnferry_core PUBLIC src)
target_link_libraries(nnferry_core PUBLIC ${NNFERRY_LIBRARIES}
                                   PRIVATE nnferry_kernels nnferry_steps nnferry_rules nnferry_warnings)
nnferry_link_without_flags(deps::re2)
nnferry_link_without_flags(deps::libarchive)
nnferry_optional_codec(JPEG libjpeg)
nnferry_optional_codec(JPEG2000 libopenjp2)
nnferry_optional_codec(PNG libpng)
nnferry_optional_codec(TIFF libtiff-4>=4.5)
nnferry_optional_codec(WEBP libwebp)
target_compile_definitions(nnferry_core PRIVATE NNFERRY_VERSION="${PROJECT_VERSION}")

if(NNFERRY_PERMISSIVE)
  include(cmake/permissive.cmake)
endif()
include(cmake/embed.cmake)
include(cmake/standalone.cmake)

add_executable(nnferry ${command_sources})
target_link_libraries(nnferry PRIVATE nnferry_bundle nnferry_core nnferry_warnings)
nnferry_batch(nnferry)

include(cmake/library.cmake)

if(NNFERRY_PYTHON)
  add_subdirectory(python)
endif()

if(NNFERRY_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()

include(cmake/optimization.cmake)
