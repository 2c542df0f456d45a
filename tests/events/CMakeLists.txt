# Snapshots, the scheduler trace, wait times, metrics, probes and timelines.
find_program(WEFT_PROMTOOL promtool REQUIRED)
find_program(WEFT_PROTOC protoc REQUIRED)

# It links weft::weft alone, and calls nothing in weft::debug.
add_executable(events_subject subject.cpp)
weft_test_target(events_subject)

weft_test_suite(events SOURCES *_test.cpp LIBRARIES weft::profiling)
target_compile_definitions(
  events_tests PRIVATE WEFT_SUBJECT="$<TARGET_FILE:events_subject>" WEFT_PROMTOOL="${WEFT_PROMTOOL}"
                       WEFT_PROTOC="${WEFT_PROTOC}" WEFT_SCHEMA_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(events_tests events_subject)

foreach(check notes scripts)
  weft_add_test(events.probe_${check} WEFT_MAXPROCS=2 ${CMAKE_CURRENT_SOURCE_DIR}/probes.sh ${check}
                $<TARGET_FILE:weft> $<TARGET_FILE:events_subject>)
endforeach()
set_tests_properties(events.probe_scripts PROPERTIES SKIP_RETURN_CODE 77)
