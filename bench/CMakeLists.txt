# The yardstick's C++ twins and the experiments; README.md describes them. `benchmarks` builds them all.

option(WEFT_BENCH_BOOST "Also build the Boost.Fiber twin of the yardstick" OFF)

add_library(bench_common STATIC common/command_line.cpp common/measure.cpp)
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(bench_common PUBLIC cxx_std_23)
weft_strict(bench_common)

add_custom_target(benchmarks)

function(weft_benchmark name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bench_common ${ARGN})
  weft_strict(${name})
  add_dependencies(benchmarks ${name})
endfunction()

weft_benchmark(serial common/serial.cpp)
foreach(name yardstick periodic spinners monitor)
  weft_benchmark(${name} weft/${name}.cpp weft::weft)
endforeach()

if(WEFT_BENCH_BOOST)
  find_package(Boost CONFIG REQUIRED COMPONENTS fiber context)
  find_package(Threads REQUIRED)
  weft_benchmark(yardstick-boost boost/yardstick.cpp Boost::fiber Boost::context Threads::Threads)
endif()

if(WEFT_BUILD_TESTS)
  add_test(NAME yardstick COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:yardstick>)
  set_tests_properties(yardstick PROPERTIES TIMEOUT 120)
endif()
