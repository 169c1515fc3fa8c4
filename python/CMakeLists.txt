# The target nnferry_python makes an importable package in this folder's build folder.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  nnferry_stop_for_packages("The Python module needs Python 3.10 or newer, with its headers." python3-dev)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python module needs nanobind. Run:\n  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(nnferry_python STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN nnferry
  ${native_sources})
target_link_libraries(nnferry_python PRIVATE nnferry_core nnferry_warnings)
add_dependencies(nnferry_python nnferry)  # for the objects that `compile` links
nnferry_batch(nnferry_python)
# Hidden visibility still exports the standard library's templates and whatever static libraries define.
target_link_options(nnferry_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(nnferry_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY nnferry)

# Links, so that a change to a Python file needs no build.
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} nnferry/* nnferry_command/*.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nnferry ${CMAKE_CURRENT_BINARY_DIR}/nnferry_command)
foreach(name IN LISTS package_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/nnferry ${CMAKE_CURRENT_BINARY_DIR}/nnferry_command/nnferry SYMBOLIC)

# The native part of the wheel.
install(TARGETS nnferry_python DESTINATION nnferry COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS nnferry DESTINATION nnferry_command COMPONENT wheel EXCLUDE_FROM_ALL)
