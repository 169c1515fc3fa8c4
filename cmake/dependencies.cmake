include(FetchContent)
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

set(NNFERRY_FETCH_FROM https://github.com CACHE STRING "Where the releases of missing libraries come from")

# zlib is never fetched: a fetched libzip needs the system's.
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  set(missing_packages zlib1g-dev)
endif()

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # unpacked files are dated now, so that a changed pin rebuilds them
endif()

# A failure leaves no file. FetchContent's own download would stop the configuration instead.
function(nnferry_download url path)
  file(DOWNLOAD ${url} ${path}.part TLS_VERIFY ON INACTIVITY_TIMEOUT 30 STATUS status)
  list(POP_FRONT status code reason)
  if(code EQUAL 0)
    file(RENAME ${path}.part ${path})
  else()
    message(STATUS "Cannot fetch ${url}: ${reason}")
  endif()
endfunction()

# Defines the target deps::<name>: the system's copy of a library if that will do, else a pinned release.
#   SYSTEM   its pkg-config module and the oldest version that works. (CMake's own package files are no
#            alternative: Debian's for libzip stops the configuration unless libzip's tools are installed.)
#   HEADER   instead, for a library of headers without a module: one of them. The release has it in include/.
#   DEBIAN   its package, which joins missing_packages if the release cannot be fetched either.
#   RELEASE  the GitHub repository and tag to fetch.
#   TARGET   the library's target in that release, and OPTIONS the NAME=VALUE settings for building it.
function(nnferry_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SYSTEM;HEADER;DEBIAN;TARGET" "RELEASE;OPTIONS")
  add_library(deps::${name} INTERFACE IMPORTED)  # being imported makes its headers system headers: no warnings

  if(arg_HEADER)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER})
    if(${name}_INCLUDE_DIR)
      target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
      return()
    endif()
  elseif(PKG_CONFIG_FOUND)
    pkg_check_modules(system_${name} QUIET IMPORTED_TARGET ${arg_SYSTEM})
    if(system_${name}_FOUND)
      target_link_libraries(deps::${name} INTERFACE PkgConfig::system_${name})
      return()
    endif()
  endif()

  list(POP_FRONT arg_RELEASE repository tag)
  set(release ${CMAKE_BINARY_DIR}/releases/${name}-${tag}.tar.gz)
  if(NOT EXISTS ${release} AND NOT missing_packages)
    message(STATUS "${name} is missing or too old on this system: fetching ${repository} ${tag}")
    nnferry_download(${NNFERRY_FETCH_FROM}/${repository}/archive/refs/tags/${tag}.tar.gz ${release})
  endif()
  if(NOT EXISTS ${release} OR missing_packages)
    set(missing_packages ${missing_packages} ${arg_DEBIAN} PARENT_SCOPE)
    return()
  endif()

  foreach(setting IN LISTS arg_OPTIONS ITEMS BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF)
    string(REPLACE "=" ";" name_and_value ${setting})
    set(${name_and_value})
  endforeach()
  # Let those variables override the library's options and cache entries.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  string(APPEND CMAKE_C_FLAGS " -w")
  string(APPEND CMAKE_CXX_FLAGS " -w")
  if(arg_HEADER)
    set(unpack_only SOURCE_SUBDIR include)  # a folder without a CMakeLists.txt
  endif()
  FetchContent_Declare(${name} URL ${release} ${unpack_only})
  FetchContent_MakeAvailable(${name})
  if(arg_HEADER)
    target_include_directories(deps::${name} INTERFACE ${${name}_SOURCE_DIR}/include)
  else()
    target_link_libraries(deps::${name} INTERFACE ${arg_TARGET})
    target_include_directories(deps::${name} INTERFACE
      $<TARGET_PROPERTY:${arg_TARGET},INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
endfunction()

# Lets nnferry_core use a library without taking on its compiler flags, such as RE2's older C++ standard.
function(nnferry_link_without_flags library)
  target_include_directories(nnferry_core SYSTEM PRIVATE $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(nnferry_core INTERFACE $<LINK_ONLY:${library}>)
endfunction()

# An image codec is used if the system has its pkg-config module, and is never fetched.
function(nnferry_optional_codec name module)
  option(NNFERRY_${name} "Let ImageDecoder read ${name}, if ${module} is installed" ON)
  if(NNFERRY_${name} AND PKG_CONFIG_FOUND)
    pkg_check_modules(codec_${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(TARGET PkgConfig::codec_${name})
    target_compile_definitions(nnferry_core PRIVATE NNFERRY_HAS_${name})
    nnferry_link_without_flags(PkgConfig::codec_${name})
  else()
    message(STATUS "Without ${module}: ImageDecoder will refuse ${name} images")
  endif()
endfunction()

nnferry_dependency(fmt SYSTEM fmt>=9 DEBIAN libfmt-dev
  RELEASE fmtlib/fmt 10.1.1 TARGET fmt)
nnferry_dependency(highway SYSTEM libhwy>=1.0.3 DEBIAN libhwy-dev
  RELEASE google/highway 1.2.0 TARGET hwy
  OPTIONS HWY_ENABLE_CONTRIB=OFF HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_INSTALL=OFF HWY_ENABLE_TESTS=OFF)
nnferry_dependency(protozero HEADER protozero/pbf_reader.hpp DEBIAN libprotozero-dev
  RELEASE mapbox/protozero v1.8.1)
nnferry_dependency(json HEADER nlohmann/json.hpp DEBIAN nlohmann-json3-dev
  RELEASE nlohmann/json v3.11.3)
nnferry_dependency(cli11 HEADER CLI/CLI.hpp DEBIAN libcli11-dev
  RELEASE CLIUtils/CLI11 v2.4.1)
nnferry_dependency(libzip SYSTEM libzip>=1.7 DEBIAN libzip-dev
  RELEASE nih-at/libzip v1.11.3 TARGET zip
  OPTIONS BUILD_DOC=OFF BUILD_EXAMPLES=OFF BUILD_OSSFUZZ=OFF BUILD_REGRESS=OFF BUILD_TOOLS=OFF
          ENABLE_BZIP2=OFF ENABLE_LZMA=OFF ENABLE_ZSTD=OFF
          ENABLE_COMMONCRYPTO=OFF ENABLE_GNUTLS=OFF ENABLE_MBEDTLS=OFF ENABLE_OPENSSL=OFF)
nnferry_dependency(libarchive SYSTEM libarchive>=3.3 DEBIAN libarchive-dev
  RELEASE libarchive/libarchive v3.7.7 TARGET archive_static
  OPTIONS ENABLE_CAT=OFF ENABLE_CPIO=OFF ENABLE_TAR=OFF ENABLE_UNZIP=OFF ENABLE_TEST=OFF ENABLE_INSTALL=OFF
          ENABLE_WERROR=OFF ENABLE_ACL=OFF ENABLE_OPENSSL=OFF ENABLE_LIBXML2=OFF ENABLE_EXPAT=OFF)
nnferry_dependency(utf8proc SYSTEM libutf8proc>=2 DEBIAN libutf8proc-dev
  RELEASE JuliaStrings/utf8proc v2.9.0 TARGET utf8proc)
# The last release that does without Abseil.
nnferry_dependency(re2 SYSTEM re2 DEBIAN libre2-dev
  RELEASE google/re2 2023-03-01 TARGET re2 OPTIONS RE2_BUILD_TESTING=OFF)

set(NNFERRY_LIBRARIES Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS}
  deps::fmt deps::highway deps::protozero deps::json deps::cli11 deps::libzip deps::utf8proc)

if(NNFERRY_TESTS)
  nnferry_dependency(googletest SYSTEM gtest_main>=1.11 DEBIAN libgtest-dev
    RELEASE google/googletest v1.16.0 TARGET gtest_main
    OPTIONS BUILD_GMOCK=OFF INSTALL_GTEST=OFF)
endif()

if(missing_packages)
  if(NOT PKG_CONFIG_FOUND)
    list(PREPEND missing_packages pkg-config)
  endif()
  nnferry_stop_for_packages("Libraries that nnferry needs are missing or too old." ${missing_packages})
endif()
