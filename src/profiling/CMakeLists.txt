# weft::profiling, if protozero and zlib are there. A project that includes weft builds it only if it links it.
find_package(ZLIB QUIET)
find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
if(NOT ZLIB_FOUND OR NOT WEFT_PROTOZERO_INCLUDE_DIR)
  message(STATUS "weft: protozero or zlib was not found, so weft::profiling is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_profiling ${sources})
add_library(weft::profiling ALIAS weft_profiling)
weft_strict(weft_profiling)
set_target_properties(weft_profiling PROPERTIES EXPORT_NAME profiling POSITION_INDEPENDENT_CODE ON
                                                VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(weft_profiling PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_profiling SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
target_link_libraries(weft_profiling PUBLIC weft PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS weft_profiling EXPORT weft-targets)
else()
  set_target_properties(weft_profiling PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
