# Scripts, profiles, styles and templates are built into the program: for such a file NAME, C++ includes "NAME.inc" as a literal.

set(embedded_folder ${PROJECT_BINARY_DIR}/embedded)
target_include_directories(nnferry_core PRIVATE ${embedded_folder})
target_include_directories(nnferry_rules PRIVATE ${embedded_folder})

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS src/*.py src/*.json src/*.css src/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded_files})
foreach(path IN LISTS embedded_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${embedded_folder}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endforeach()

# "profiles.inc" has a row {name, text} for each shipped profile.
file(GLOB shipped_profiles CONFIGURE_DEPENDS src/target/profiles/*.json)
list(TRANSFORM shipped_profiles REPLACE ".*/(.+)\\.json" "{\"\\1\",\n#include \"\\1.json.inc\"\n},\n")
list(JOIN shipped_profiles "" profile_rows)
file(CONFIGURE OUTPUT ${embedded_folder}/profiles.inc CONTENT "@profile_rows@" @ONLY)
