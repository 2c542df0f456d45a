# What scripts/check-builds builds in each configuration: weft, included as a user's project would include it, and
# the tests that depend most on the compiler and the processor. They cover the switch, errno, exceptions, stacks,
# preemption and sockets.
cmake_minimum_required(VERSION 3.25)
project(weft_builds LANGUAGES CXX)

set(tests ${CMAKE_CURRENT_SOURCE_DIR}/../..)
add_subdirectory(${tests}/.. weft)
find_package(GTest REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
include_directories(${tests} ${tests}/../src)
link_libraries(weft::weft)

file(GLOB scenarios ${tests}/programs/scenario_*.cpp)
add_executable(scenario ${scenarios})
add_executable(stress ${tests}/programs/stress.cpp)
add_executable(core_tests ${tests}/support/harness.cpp ${tests}/fiber/cxx_state_test.cpp
                          ${tests}/preempt/blocking_code_test.cpp ${tests}/net/poller_test.cpp)
target_link_libraries(core_tests PRIVATE GTest::gmock GTest::gtest_main SQLite::SQLite3 ZLIB::ZLIB)

# The tests start scenarios through a script, which brings in the emulator if there is one.
set(launcher ${CMAKE_CURRENT_BINARY_DIR}/scenario.sh)
file(GENERATE OUTPUT ${launcher}
     CONTENT "#!/bin/sh\nexec ${CMAKE_CROSSCOMPILING_EMULATOR} '$<TARGET_FILE:scenario>' \"$@\"\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
target_compile_definitions(core_tests PRIVATE WEFT_SCENARIO_PROGRAM="${launcher}")

# The first three take seconds each, and test the kernel's part. The others run the whole suite's binary again.
set(left_out *a_million_goroutines* *memory_goes_back* *threads_go_back* *netpolldebug* *debug_settings*)
if(CMAKE_CROSSCOMPILING)
  # qemu-user has no light guards, which 100,000 stacks need.
  list(APPEND left_out *overflow_among_many*)
  # On AArch64, backtrace() crashes if its signal has landed in glibc's lazy binding of a symbol.
  set(environment LD_BIND_NOW=1)
endif()
list(JOIN left_out : left_out)

enable_testing()
add_test(NAME procs_1 COMMAND core_tests --gtest_filter=-*_solo.*)
add_test(NAME procs_4 COMMAND core_tests --gtest_filter=-${left_out})
add_test(NAME stress COMMAND stress 3)
set_tests_properties(procs_1 PROPERTIES ENVIRONMENT WEFT_MAXPROCS=1)
set_tests_properties(procs_4 stress PROPERTIES ENVIRONMENT "WEFT_MAXPROCS=4;${environment}")
