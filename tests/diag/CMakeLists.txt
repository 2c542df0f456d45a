weft_test_suite(diag SOURCES *_test.cpp)
add_dependencies(diag_tests weft_scenario)
