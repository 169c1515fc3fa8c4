# The shared library, and what `cmake --install` installs: the components `program` and `library`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(nnferry_library SHARED ${public_api_sources})
add_library(nnferry::nnferry ALIAS nnferry_library)
set_target_properties(nnferry_library PROPERTIES
  OUTPUT_NAME nnferry
  EXPORT_NAME nnferry
  DEFINE_SYMBOL NNFERRY_BUILDING_LIBRARY
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(nnferry_library PUBLIC cxx_std_20)
target_include_directories(nnferry_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(nnferry_library PRIVATE nnferry_bundle nnferry_core nnferry_warnings)
if(NOT APPLE)
  target_link_options(nnferry_library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/library/exports.map)
endif()

if(NNFERRY_TESTS)
  # Known to this build too, so that the linters have its compiler options.
  add_executable(nnferry_example EXCLUDE_FROM_ALL examples/cpp/digits.cpp)
  target_link_libraries(nnferry_example PRIVATE nnferry::nnferry nnferry_warnings)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nnferry)
write_basic_package_version_file(nnferry-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS nnferry COMPONENT program)
install(TARGETS nnferry_library EXPORT nnferry
  LIBRARY COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nnferry TYPE INCLUDE COMPONENT library)
install(EXPORT nnferry NAMESPACE nnferry:: FILE nnferry-config.cmake DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/nnferry-config-version.cmake DESTINATION ${package_folder} COMPONENT library)
