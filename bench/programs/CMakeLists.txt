# Ten whole programs in one binary. Each is a header, so that weft's own are compiled once.
weft_benchmark(programs main.cpp weft::weft)

if(WEFT_BUILD_TESTS)
  add_test(NAME programs COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:programs>)
  set_tests_properties(programs PROPERTIES TIMEOUT 120)
endif()
