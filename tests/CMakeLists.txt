# The test suite: one GoogleTest binary, and the programs that it and ctest launch.
find_package(GTest REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

function(weft_test_target target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE weft::weft)
  weft_strict(${target})
endfunction()

add_executable(weft_scenario programs/scenario_endings.cpp programs/scenario_signals.cpp programs/scenario_system.cpp)
weft_test_target(weft_scenario)

add_executable(weft_stress programs/stress.cpp)
weft_test_target(weft_stress)

add_library(weft_plugin MODULE programs/plugin.cpp)
weft_test_target(weft_plugin)

add_executable(weft_plugin_host programs/plugin_host.cpp)
target_compile_features(weft_plugin_host PRIVATE cxx_std_23)
target_link_libraries(weft_plugin_host PRIVATE ${CMAKE_DL_LIBS})
weft_strict(weft_plugin_host)

file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(weft_tests support/harness.cpp ${test_sources})
weft_test_target(weft_tests)
target_include_directories(weft_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_tests PRIVATE GTest::gmock GTest::gtest_main SQLite::SQLite3 ZLIB::ZLIB)
target_precompile_headers(weft_tests PRIVATE support/harness.hpp)
target_compile_definitions(
  weft_tests PRIVATE WEFT_SCENARIO_PROGRAM="$<TARGET_FILE:weft_scenario>"
                     WEFT_PLUGIN_HOST_PROGRAM="$<TARGET_FILE:weft_plugin_host>"
                     WEFT_PLUGIN_LIBRARY="$<TARGET_FILE:weft_plugin>")
add_dependencies(weft_tests weft_scenario weft_plugin weft_plugin_host)

# TSan would otherwise sleep for a second at the exit of every scenario.
function(weft_add_test name environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 240 ENVIRONMENT "${environment};TSAN_OPTIONS=atexit_sleep_ms=0")
endfunction()

foreach(procs 1 2 4 8)
  weft_add_test(procs_${procs} WEFT_MAXPROCS=${procs} weft_tests --gtest_filter=-*_solo.*)
endforeach()
weft_add_test(solo WEFT_MAXPROCS=2 weft_tests --gtest_filter=*_solo.*)
weft_add_test(stress WEFT_MAXPROCS=4 weft_stress 4)
weft_add_test(stress_one_arena MALLOC_ARENA_MAX=1 weft_stress 4)

add_subdirectory(docs)
weft_add_test(package WEFT_MAXPROCS=2 ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh ${PROJECT_BINARY_DIR}
              ${CMAKE_CURRENT_BINARY_DIR}/docs/sample_README_1.cc -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
              "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}")
