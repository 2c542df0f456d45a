find_program(WEFT_PROMTOOL promtool REQUIRED)
weft_test_suite(metrics SOURCES *_test.cpp)
target_compile_definitions(metrics_tests PRIVATE WEFT_PROMTOOL="${WEFT_PROMTOOL}")
