# weft::http, the server and the client. It is left out unless Boost's headers and OpenSSL are there.
find_package(Boost 1.81 CONFIG QUIET)
find_package(OpenSSL 3.0 QUIET) # weft::tls, which needs it, may be defined after this folder
if(NOT Boost_FOUND OR NOT OpenSSL_FOUND)
  message(STATUS "weft::http is left out: it needs the headers of Boost 1.81 or later, and OpenSSL 3")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_http ${sources})
add_library(weft::http ALIAS weft_http)
weft_strict(weft_http)
set_target_properties(weft_http PROPERTIES EXPORT_NAME http POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION}
                                           SOVERSION 0)
target_compile_options(weft_http PRIVATE -fno-semantic-interposition)
# Only headers are used, so the installed package does not depend on Boost.
target_include_directories(weft_http SYSTEM PRIVATE $<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(weft_http PUBLIC weft::weft weft::tls)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS weft_http EXPORT weft-targets)
else()
  set_target_properties(weft_http PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
