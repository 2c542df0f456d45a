find_package(ZLIB QUIET)
find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
weft_optional_library(profiling DESCRIPTION "Profiles and traces of weft programs"
                      NEEDS "zlib and protozero (on Debian: zlib1g-dev libprotozero-dev)"
                      IF ZLIB_FOUND AND WEFT_PROTOZERO_INCLUDE_DIR)
if(TARGET weft_profiling)
  target_include_directories(weft_profiling SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
  weft_link_dependency(weft_profiling ZLIB::ZLIB FIND ZLIB MODULES zlib DEBIAN zlib1g-dev)
  weft_link_dependency(weft_profiling ${CMAKE_DL_LIBS})
  weft_use_internals()
endif()
