# A program with no framework, for what ends a process or comes from its environment.
add_executable(weft_testing_program program.cpp)
weft_test_target(weft_testing_program)

weft_test_suite(testing SOURCES bugs_test.cpp failure_test.cpp pipe_test.cpp schedule_test.cpp)
target_compile_definitions(testing_tests PRIVATE WEFT_TESTING_PROGRAM="$<TARGET_FILE:weft_testing_program>")
add_dependencies(testing_tests weft_testing_program)

if(TARGET weft::http)
  target_sources(testing_tests PRIVATE http_test.cpp)
  target_link_libraries(testing_tests PRIVATE weft::http weft_certificates)
endif()
