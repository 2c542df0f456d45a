# The test suite: GoogleTest binaries, and the programs that they and ctest launch.
set(WEFT_TEST_PROCS 1 2 4 8 CACHE STRING "The numbers of processors at which the suites run")

find_package(GTest REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

# Test code builds three times as fast unoptimised. What is about the code that compilers make says OPTIMISED.
function(weft_test_target target)
  if(NOT "OPTIMISED" IN_LIST ARGN)
    target_compile_options(${target} PRIVATE -O0)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE weft::weft)
  weft_strict(${target})
endfunction()

add_executable(weft_scenario programs/scenario_endings.cpp programs/scenario_main.cpp programs/scenario_signals.cpp
                             programs/scenario_system.cpp)
weft_test_target(weft_scenario OPTIMISED)

add_executable(weft_stress programs/stress.cpp)
weft_test_target(weft_stress OPTIMISED)

add_library(weft_plugin MODULE programs/plugin.cpp)
weft_test_target(weft_plugin OPTIMISED)

add_executable(weft_plugin_host programs/plugin_host.cpp)
target_compile_features(weft_plugin_host PRIVATE cxx_std_23)
target_link_libraries(weft_plugin_host PRIVATE ${CMAKE_DL_LIBS})
weft_strict(weft_plugin_host)

# TSan would otherwise sleep for a second at the exit of every scenario.
function(weft_add_test name environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 240 ENVIRONMENT "${environment};TSAN_OPTIONS=atexit_sleep_ms=0")
endfunction()

add_library(weft_harness STATIC support/harness.cpp)
weft_test_target(weft_harness)
target_link_libraries(weft_harness PUBLIC GTest::gmock GTest::gtest_main)
target_compile_definitions(weft_harness PRIVATE WEFT_SCENARIO_PROGRAM="$<TARGET_FILE:weft_scenario>")

# Every suite takes its precompiled header from one of these two.
file(CONFIGURE OUTPUT empty.cc CONTENT "")
foreach(kind PLAIN OPTIMISED)
  add_library(weft_header_${kind} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
  weft_test_target(weft_header_${kind} ${kind})
  target_link_libraries(weft_header_${kind} PRIVATE GTest::gmock)
  target_compile_options(weft_header_${kind} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>)
  target_precompile_headers(weft_header_${kind} PRIVATE support/harness.hpp)
endforeach()

# The GoogleTest binary NAME_tests. It runs at each of WEFT_TEST_PROCS; its *_solo suites run once.
function(weft_test_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "OPTIMISED" "" "SOURCES;LIBRARIES")
  set(kind PLAIN)
  if(suite_OPTIMISED)
    set(kind OPTIMISED)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${suite_SOURCES})
  add_executable(${name}_tests ${sources})
  weft_test_target(${name}_tests ${kind})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name}_tests PRIVATE weft_harness ${suite_LIBRARIES})
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name}_tests REUSE_FROM weft_header_${kind})
  endif()
  foreach(procs IN LISTS WEFT_TEST_PROCS)
    weft_add_test(${name}.procs_${procs} WEFT_MAXPROCS=${procs} ${name}_tests --gtest_filter=-*_solo.*)
  endforeach()
  weft_add_test(${name}.solo WEFT_MAXPROCS=2 ${name}_tests --gtest_filter=*_solo.*)
endfunction()

weft_test_suite(weft OPTIMISED SOURCES fiber/*_test.cpp net/*_test.cpp os/*_test.cpp preempt/*_test.cpp sched/*_test.cpp
                             sync/*_test.cpp timer/*_test.cpp LIBRARIES SQLite::SQLite3 ZLIB::ZLIB)
target_compile_definitions(
  weft_tests PRIVATE WEFT_SCENARIO_PROGRAM="$<TARGET_FILE:weft_scenario>"
                     WEFT_PLUGIN_HOST_PROGRAM="$<TARGET_FILE:weft_plugin_host>"
                     WEFT_PLUGIN_LIBRARY="$<TARGET_FILE:weft_plugin>")
add_dependencies(weft_tests weft_scenario weft_plugin weft_plugin_host)

# With so many processors the poller and the shared queues are divided.
weft_add_test(weft.many_procs WEFT_MAXPROCS=32 weft_tests
              --gtest_filter=poller.*:sleeps.*:tcp.*:readiness.*:dormant_goroutines.*:scheduling.*:goroutines.*)

weft_add_test(stress WEFT_MAXPROCS=4 weft_stress 4)
weft_add_test(stress_one_arena MALLOC_ARENA_MAX=1 weft_stress 4)

weft_add_folders(*/CMakeLists.txt)
