# The yardstick's `http-server` and its tools, which need the same libraries, and the programs that run beside it.
if(NOT TARGET weft::http OR NOT TARGET weft::profiling)
  return()
endif()

target_sources(yardstick PRIVATE hello_server.cpp ../diag/tool.cpp)
target_link_libraries(yardstick PRIVATE weft::http)
target_compile_definitions(yardstick PRIVATE WEFT_BENCH_HTTP)

weft_benchmark(epoll-http epoll_http.cpp)
weft_benchmark(paced-load paced_load.cpp)
set_target_properties(epoll-http paced-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

if(WEFT_BUILD_TESTS)
  add_test(NAME paced_load COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:paced-load>
                                   $<TARGET_FILE:yardstick> $<TARGET_FILE:epoll-http>)
  set_tests_properties(paced_load PROPERTIES TIMEOUT 120)
endif()
