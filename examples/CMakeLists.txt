# Example programs, on the public API only.

add_executable(wordcount wordcount/main.cpp wordcount/count_tree.cpp wordcount/word_counter.cpp)
target_link_libraries(wordcount PRIVATE weft::weft)
weft_strict(wordcount)

if(WEFT_BUILD_TESTS)
  foreach(procs 1 2 4 8)
    add_test(NAME wordcount.procs${procs} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/wordcount/test.sh
                                                  $<TARGET_FILE:wordcount>)
    set_tests_properties(wordcount.procs${procs} PROPERTIES ENVIRONMENT WEFT_MAXPROCS=${procs} TIMEOUT 120)
  endforeach()
endif()
