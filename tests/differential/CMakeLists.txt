# `weft_differential PROGRAMS [SEED]` compares weft with Go 1.19 or later, which needs no network for it.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

find_program(WEFT_GO_COMMAND go REQUIRED)
set(go_interpreter ${CMAKE_CURRENT_BINARY_DIR}/go_interpreter)
add_custom_command(
  OUTPUT ${go_interpreter}
  COMMAND ${CMAKE_COMMAND} -E env GO111MODULE=off GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache ${WEFT_GO_COMMAND} build
          -o ${go_interpreter} ${CMAKE_CURRENT_SOURCE_DIR}/interpreter.go
  DEPENDS interpreter.go)

add_executable(weft_differential interpreter.cpp main.cpp referee.cpp ${go_interpreter})
weft_test_target(weft_differential OPTIMISED)
target_compile_definitions(weft_differential PRIVATE WEFT_GO_INTERPRETER="${go_interpreter}")
foreach(procs 1 4)
  weft_add_test(differential.procs_${procs} "WEFT_MAXPROCS=${procs};GOMAXPROCS=${procs}" weft_differential 200)
endforeach()
