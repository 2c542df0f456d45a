weft_test_suite(pool SOURCES *_test.cpp)

add_executable(pool_at_exit at_exit.cpp)
weft_test_target(pool_at_exit)
weft_add_test(pool.at_exit WEFT_MAXPROCS=2 pool_at_exit)
