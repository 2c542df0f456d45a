weft_test_suite(hazards SOURCES *_test.cpp)
