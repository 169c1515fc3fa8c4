# Debian's libtiff needs JBIG-KIT (GPL), and its libarchive nettle (LGPL), libxml2 and 33 MB of ICU. Linked statically,
# the parts that call those are left out, once permissive.c defines what refers to them.
add_library(nnferry_permissive OBJECT ${CMAKE_CURRENT_LIST_DIR}/permissive.c)
target_link_libraries(nnferry_core INTERFACE $<TARGET_OBJECTS:nnferry_permissive>)
target_link_options(nnferry_core INTERFACE LINKER:--wrap=stderr)
add_dependencies(nnferry_core nnferry_permissive)

if(system_libarchive_FOUND)
  set_property(TARGET deps::libarchive PROPERTY INTERFACE_LINK_LIBRARIES -l:libarchive.a bz2 lzma z zstd)
endif()
if(TARGET PkgConfig::codec_TIFF)
  set(tiff_needs ${codec_TIFF_STATIC_LIBRARIES})
  list(REMOVE_ITEM tiff_needs tiff jbig)
  set_property(TARGET PkgConfig::codec_TIFF PROPERTY INTERFACE_LINK_LIBRARIES -l:libtiff.a ${tiff_needs})
endif()
