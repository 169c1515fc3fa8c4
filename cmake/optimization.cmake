# Optimization levels that differ from the preset's. Included once the targets exist.

if(NNFERRY_SANITIZED)
  # Unrolled and instrumented, one kernel takes minutes to compile. A trace of each comparison would slow a fuzzer.
  target_compile_options(nnferry_kernels PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
  target_compile_options(nnferry_rules PRIVATE -O0)
  target_compile_options(nnferry_library PRIVATE -O0)
  include(cmake/precompiled_headers.cmake)
else()
  target_compile_options(nnferry_kernels PRIVATE -O3)
  # g++ would compute the addresses of a tile's rows in vectors, which wait behind the results of the tile before.
  set_source_files_properties(src/kernels/integer/integer_product.cpp src/kernels/integer/integer_depthwise.cpp
                              src/kernels/conv/convolution.cpp src/kernels/conv/bfloat16.cpp
                              src/kernels/paired/paired_product.cpp
                              PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
  # The interpreter widens and narrows every tensor, and -O2 would not vectorize that.
  set_source_files_properties(src/base/tensors/tensor_cast.cpp src/base/tensors/narrow_float.cpp
                              PROPERTIES COMPILE_OPTIONS -O3)
  target_compile_options(nnferry_rules PRIVATE -O1)  # compiles a fifth faster than -O2
  # No lower: the linker keeps the first copy of each template, which is the program's, for the whole library.
  target_compile_options(nnferry PRIVATE -O1)
endif()

# g++ spends a twelfth of a batch's time on collecting garbage, unless its heap may first grow to 768 MiB.
target_compile_options(nnferry_warnings INTERFACE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
