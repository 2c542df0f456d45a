if(NOT TARGET weft::profiling)
  message(FATAL_ERROR "the tests need weft::profiling, and so protozero and zlib")
endif()

find_program(WEFT_GO go REQUIRED)
weft_test_suite(profiling OPTIMISED SOURCES *_test.cpp LIBRARIES weft::profiling)

find_library(WEFT_JEMALLOC jemalloc REQUIRED)
add_executable(heap_program heap_program.cpp)
weft_test_target(heap_program)
target_link_libraries(heap_program PRIVATE weft::profiling)
add_dependencies(profiling_tests heap_program)
target_compile_definitions(profiling_tests PRIVATE WEFT_GO="${WEFT_GO}" WEFT_JEMALLOC="${WEFT_JEMALLOC}"
                                                   WEFT_HEAP_PROGRAM="$<TARGET_FILE:heap_program>")
