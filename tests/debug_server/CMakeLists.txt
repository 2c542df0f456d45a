if(NOT TARGET weft::http OR NOT TARGET weft::profiling)
  return()
endif()

find_program(WEFT_GO go REQUIRED)
find_program(WEFT_PROMTOOL promtool REQUIRED)
find_program(WEFT_CHROMIUM NAMES chromium chromium-browser google-chrome)

add_executable(static_server static_server.cpp)
weft_test_target(static_server)
target_link_libraries(static_server PRIVATE weft::http)

weft_test_suite(debug_server SOURCES *_test.cpp LIBRARIES weft::http)
add_dependencies(debug_server_tests static_server)
target_compile_definitions(
  debug_server_tests PRIVATE WEFT_GO="${WEFT_GO}" WEFT_PROMTOOL="${WEFT_PROMTOOL}" WEFT_CHROMIUM="${WEFT_CHROMIUM}"
                             WEFT_STATIC_SERVER="$<TARGET_FILE:static_server>")
