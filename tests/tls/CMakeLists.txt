if(NOT TARGET weft::tls)
  return()
endif()
find_package(OpenSSL REQUIRED)

add_library(weft_certificates STATIC ../support/certificates.cpp)
weft_test_target(weft_certificates)
target_include_directories(weft_certificates PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_certificates PUBLIC weft::tls PRIVATE OpenSSL::SSL)

weft_test_suite(tls SOURCES *_test.cpp LIBRARIES weft_certificates OpenSSL::SSL)
