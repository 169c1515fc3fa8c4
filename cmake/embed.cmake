# Builds each src/**/NAME.py into the program: C++ includes "NAME.py.inc" as a string literal.
file(GLOB_RECURSE embedded_scripts CONFIGURE_DEPENDS src/*.py)
set(embedded_folder ${PROJECT_BINARY_DIR}/embedded)
target_include_directories(nnferry_core PRIVATE ${embedded_folder})
target_include_directories(nnferry_rules PRIVATE ${embedded_folder})

foreach(script IN LISTS embedded_scripts)
  get_filename_component(script_name ${script} NAME)
  file(READ ${script} script_text)
  file(CONFIGURE OUTPUT ${embedded_folder}/${script_name}.inc
    CONTENT "R\"python(@script_text@)python\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
endforeach()
