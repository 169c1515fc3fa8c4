# Only the kernels and their tests, for 64-bit Arm. tools/test_neon.sh supplies the compiler and the libraries.
cmake_minimum_required(VERSION 3.22)
project(nnferry_neon LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${root}/src/kernels/*.cpp)
add_library(kernels OBJECT ${kernel_sources} ${root}/src/base/error.cpp ${root}/src/base/similar_problems.cpp)
target_compile_options(kernels PRIVATE -O3 -ffp-contract=off)
target_include_directories(kernels PUBLIC ${root}/src ${root}/tests/unit)
target_include_directories(kernels SYSTEM PUBLIC ${LIBRARIES}/usr/include)
target_link_directories(kernels PUBLIC ${LIBRARIES}/usr/lib/aarch64-linux-gnu)

file(GLOB test_sources CONFIGURE_DEPENDS ${root}/tests/unit/kernels/*_test.cpp)
add_executable(test_kernels ${test_sources})
target_compile_options(test_kernels PRIVATE -Og)  # unoptimized loops crawl under emulation
set_target_properties(test_kernels PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(test_kernels PRIVATE kernels gtest_main gtest hwy fmt)
