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

function(weft_network_example name folder)
  add_executable(${name} ${folder}/main.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE weft::weft ${ARGN})
  weft_strict(${name})
  if(WEFT_BUILD_TESTS)
    add_test(NAME ${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/test.sh $<TARGET_FILE:${name}>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 180)
  endif()
endfunction()

weft_network_example(echo-server echo)
weft_network_example(chat-server chat)

# These need libraries that only the tests ask for.
if(WEFT_BUILD_TESTS)
  find_package(PostgreSQL REQUIRED)
  find_library(hiredis_library hiredis REQUIRED)
  weft_network_example(postgres-client postgres PostgreSQL::PostgreSQL)
  weft_network_example(redis-client redis ${hiredis_library})
endif()

weft_add_folders(*/CMakeLists.txt)
