# What `nnferry compile` links into a model's library, and the sources of that, are built into the program.

# The very objects that sessions run. With a section for each function, a linker can leave out the unused ones.
add_library(nnferry_standalone STATIC ${standalone_sources})
target_include_directories(nnferry_standalone PRIVATE src)
target_link_libraries(nnferry_standalone PRIVATE nnferry_kernels nnferry_steps nnferry_warnings)
target_compile_options(nnferry_standalone PRIVATE -fno-exceptions)
set_target_properties(nnferry_standalone PROPERTIES ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
foreach(target nnferry_kernels nnferry_steps nnferry_standalone)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
endforeach()

# Each file becomes its name, its size in eight bytes and its contents. An empty name ends the list.
set(bundle_lines)
set(bundled_paths)
macro(nnferry_bundle name path)
  list(APPEND bundled_paths ${path})
  string(APPEND bundle_lines "  FILE(\"${name}\", \"${path}\")\n")
endmacro()

if(NOT NNFERRY_SANITIZED)  # instrumented objects would need the sanitizers' library
  nnferry_bundle(objects.a ${PROJECT_BINARY_DIR}/libnnferry_standalone.a)
endif()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS src/kernels/*.h src/runtime/*.h)
foreach(path IN LISTS headers kernel_sources step_sources standalone_sources)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${path})
  nnferry_bundle(${name} ${path})
endforeach()

FetchContent_GetProperties(highway SOURCE_DIR fetched_highway)
find_path(highway_headers hwy/highway.h HINTS ${fetched_highway} ${system_highway_INCLUDE_DIRS} ${system_highway_INCLUDEDIR}
          NO_CACHE REQUIRED)
file(GLOB headers RELATIVE ${highway_headers} ${highway_headers}/hwy/*.h ${highway_headers}/hwy/ops/*.h)
list(FILTER headers EXCLUDE REGEX "sve|rvv|wasm|ppc|loongarch")
foreach(name IN LISTS headers)
  nnferry_bundle(${name} ${highway_headers}/${name})
endforeach()

configure_file(cmake/bundle.c.in ${PROJECT_BINARY_DIR}/bundle.c @ONLY)
set_source_files_properties(${PROJECT_BINARY_DIR}/bundle.c PROPERTIES OBJECT_DEPENDS "${bundled_paths}")
add_library(nnferry_bundle OBJECT ${PROJECT_BINARY_DIR}/bundle.c)
if(NOT NNFERRY_SANITIZED)
  add_dependencies(nnferry_bundle nnferry_standalone)
endif()
