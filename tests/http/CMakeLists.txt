if(NOT TARGET weft::http)
  return()
endif()
weft_test_suite(http SOURCES *_test.cpp LIBRARIES weft::http weft_certificates)
