# A sanitizer's own runtime needs the calls that these tests refuse.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_library(weft_faults STATIC faults.cpp)
weft_test_target(weft_faults)

add_executable(weft_with launcher.cpp)
weft_test_target(weft_with)
target_link_libraries(weft_with PRIVATE weft_faults)

add_executable(weft_victim victim.cpp)
weft_test_target(weft_victim)
target_link_libraries(weft_victim PRIVATE weft_faults weft_load)

weft_test_suite(faults SOURCES *_test.cpp)
target_compile_definitions(faults_tests PRIVATE WEFT_LAUNCHER_PROGRAM="$<TARGET_FILE:weft_with>"
                                                WEFT_SCENARIO_PROGRAM="$<TARGET_FILE:weft_scenario>"
                                                WEFT_VICTIM_PROGRAM="$<TARGET_FILE:weft_victim>")
add_dependencies(faults_tests weft_with weft_victim weft_scenario)

# scripts/check-all runs the other suites, and the slow *_solo tests, in these two ways too.
foreach(fault old_kernel not_root)
  weft_add_test(weft.${fault} WEFT_MAXPROCS=2 weft_with ${fault} $<TARGET_FILE:weft_tests> --gtest_filter=-*_solo.*)
endforeach()
