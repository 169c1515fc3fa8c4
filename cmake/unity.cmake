# Unity batches. The files of a layer include the same headers and instantiate the same templates, so a batch
# compiles in about a third of the time of its files. tools/check_batches.py keeps their names apart.

set(NNFERRY_BATCH_SIZE 16 CACHE STRING "The most files that are compiled as one; 1 compiles each alone")

# The folder whose files may share a batch with `source`: its layer, such as src/ops. The formats and MXNet's
# translations rightly use the same names in each of their subfolders, so those stay apart.
function(nnferry_batch_folder source result)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
  cmake_path(GET path PARENT_PATH folder)
  if(NOT folder MATCHES "^src/(formats|mxnet)")
    string(REGEX REPLACE "^([^/]+/[^/]+)/.*" "\\1" folder ${folder})
  endif()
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
    set(position 0)
    foreach(source IN LISTS files_of_${folder})
      math(EXPR batch "${position} * ${batch_count} / ${file_count}")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}_${batch})
      math(EXPR position "${position} + 1")
    endforeach()
  endforeach()
endfunction()

# For the kernels. Highway includes a file again for each instruction set, so such a file cannot share a batch.
function(nnferry_batch_kernels target)
  nnferry_batch(${target})
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(includes_itself)
      set_property(SOURCE ${source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()
