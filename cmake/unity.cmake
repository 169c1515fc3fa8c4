# Unity batches. The files of a layer include the same headers and instantiate the same templates, so a batch
# compiles in about a third of the time of its files. tools/check_batches.py keeps their names apart.

set(NNFERRY_BATCH_SIZE 36 CACHE STRING "The most files that are compiled as one; 1 compiles each alone")
option(NNFERRY_BATCH_LAYERS "Compile each layer as one, whatever its size" OFF)

# The folder whose files may share a batch with `source`: its layer, such as src/ops. The translations from and to
# MXNet name the same operators, so each direction counts as a layer.
function(nnferry_batch_folder source result)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
  cmake_path(GET path PARENT_PATH folder)
  string(REGEX MATCH "^src/mxnet/(from|to)_onnx|^[^/]+/[^/]+" folder ${folder})
  string(MAKE_C_IDENTIFIER ${folder} folder)
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# Splits the target's sources into batches of about equal length.
function(nnferry_batch target)
  if(NNFERRY_BATCH_SIZE LESS_EQUAL 1)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    nnferry_batch_folder(${source} folder)
    list(APPEND folders ${folder})
    list(APPEND files_of_${folder} ${source})
  endforeach()
  list(REMOVE_DUPLICATES folders)

  foreach(folder IN LISTS folders)
    list(LENGTH files_of_${folder} file_count)
    math(EXPR batch_count "(${file_count} + ${NNFERRY_BATCH_SIZE} - 1) / ${NNFERRY_BATCH_SIZE}")
    if(NNFERRY_BATCH_LAYERS)
      set(batch_count 1)
    endif()
    set(position 0)
    foreach(source IN LISTS files_of_${folder})
      math(EXPR batch "${position} * ${batch_count} / ${file_count}")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}_${batch})
      math(EXPR position "${position} + 1")
    endforeach()
  endforeach()
endfunction()

# Highway includes a kernel's file again for each instruction set, so a batch of them must include itself. Only
# builds that join whole layers have one; otherwise each is compiled alone, as it was tuned.
function(nnferry_batch_kernels target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(includes_itself)
      list(APPEND simd_sources ${source})
    endif()
  endforeach()
  list(REMOVE_ITEM sources ${simd_sources})
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
  nnferry_batch(${target})

  if(NNFERRY_BATCH_LAYERS)
    set(batch ${PROJECT_BINARY_DIR}/Unity/simd_kernels.cxx)
    list(TRANSFORM simd_sources REPLACE ".+" "#include \"\\0\"")
    list(JOIN simd_sources "\n" includes)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/simd_kernels.cxx.in ${batch} @ONLY)
    set(simd_sources ${batch})
  endif()
  target_sources(${target} PRIVATE ${simd_sources})
  set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
