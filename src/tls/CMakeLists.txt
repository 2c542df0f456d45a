# weft::tls, if OpenSSL is there. A project that includes weft builds it only if it links it.
find_package(OpenSSL 3.0 QUIET)
if(NOT OpenSSL_FOUND)
  message(STATUS "weft: OpenSSL 3 was not found, so weft::tls and weft::http are left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_tls ${sources})
add_library(weft::tls ALIAS weft_tls)
weft_strict(weft_tls)
set_target_properties(weft_tls PROPERTIES EXPORT_NAME tls POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION}
                                          SOVERSION 0)
target_include_directories(weft_tls PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_tls PUBLIC weft PRIVATE OpenSSL::SSL OpenSSL::Crypto)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS weft_tls EXPORT weft-targets)
else()
  set_target_properties(weft_tls PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
