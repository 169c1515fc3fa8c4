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

# Builds the shipped profiles into the program, as the rows {name, text} of "profiles.inc".
file(GLOB shipped_profiles CONFIGURE_DEPENDS src/target/profiles/*.json)
set(profile_rows "")
foreach(profile IN LISTS shipped_profiles)
  cmake_path(GET profile STEM LAST_ONLY profile_name)
  file(READ ${profile} profile_text)
  string(APPEND profile_rows "{\"${profile_name}\", R\"json(${profile_text})json\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profile})
endforeach()
file(CONFIGURE OUTPUT ${embedded_folder}/profiles.inc CONTENT "@profile_rows@" @ONLY)
file(READ src/target/default_profile.json profile_text)
file(CONFIGURE OUTPUT ${embedded_folder}/default_profile.json.inc CONTENT "R\"json(@profile_text@)json\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/target/default_profile.json)
