# RC_PARAMS="seed=N max_success=M" replays a run, or makes it longer.
find_package(rapidcheck REQUIRED)
weft_test_suite(property SOURCES *.cpp LIBRARIES rapidcheck)
