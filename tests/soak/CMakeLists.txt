add_library(weft_load STATIC load.cpp)
weft_test_target(weft_load)

add_executable(weft_soak soak.cpp)
weft_test_target(weft_soak)
target_link_libraries(weft_soak PRIVATE weft_load)
weft_add_test(soak WEFT_MAXPROCS=2 weft_soak 4)
