# One program per folder, named after the folder of src/ that it tests.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC nnferry_core nnferry_warnings deps::googletest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
# Tests spend their time in the library; optimizing them only slows the build.
set_source_files_properties(${test_sources} PROPERTIES COMPILE_OPTIONS -O0)

foreach(source IN LISTS test_sources)
  get_filename_component(folder ${source} DIRECTORY)
  if(NOT TARGET test_${folder})
    add_executable(test_${folder})
    target_link_libraries(test_${folder} PRIVATE test_support)
    add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
  target_sources(test_${folder} PRIVATE ${source})
endforeach()

target_link_libraries(test_library PRIVATE nnferry::nnferry)
