if(NOT TARGET weft::http)
  return()
endif()
weft_test_suite(upstream SOURCES *_test.cpp LIBRARIES weft::http)
