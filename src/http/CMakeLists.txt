find_package(Boost 1.81 CONFIG QUIET)
weft_optional_library(http DESCRIPTION "An HTTP server and client for weft"
                      NEEDS "OpenSSL 3 and Boost 1.81 or later (on Debian: libssl-dev libboost1.81-dev)"
                      IF Boost_FOUND AND TARGET weft::tls)
if(TARGET weft_http)
  # Only headers are used, so the installed package does not depend on Boost.
  target_include_directories(weft_http SYSTEM PRIVATE $<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(weft_http PUBLIC weft::tls)
  add_subdirectory(debug)
endif()
