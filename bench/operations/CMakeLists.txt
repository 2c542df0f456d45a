# Every operation in one binary. Each family is a header, so that weft's own are compiled once.
weft_benchmark(operations main.cpp weft::weft)

if(WEFT_BUILD_TESTS)
  add_test(NAME operations COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:operations>)
  set_tests_properties(operations PROPERTIES TIMEOUT 120)
endif()
