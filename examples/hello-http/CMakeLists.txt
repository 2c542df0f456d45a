if(NOT TARGET weft::http)
  return()
endif()

add_executable(hello-http main.cpp)
target_link_libraries(hello-http PRIVATE weft::http)
weft_strict(hello-http)

if(WEFT_BUILD_TESTS)
  add_test(NAME hello-http COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:hello-http>)
  set_tests_properties(hello-http PROPERTIES TIMEOUT 180)
endif()
