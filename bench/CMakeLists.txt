# The yardstick's C++ twins and the experiments; README.md describes them. `benchmarks` builds them all.

option(WEFT_BENCH_BOOST "Also build the Boost.Fiber twin of the yardstick" OFF)
option(WEFT_BENCH_URING "Also build the programs that measure io_uring" OFF)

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

weft_benchmark(echo-load net/echo_load.cpp)
weft_benchmark(epoll-echo net/epoll_echo.cpp)

if(WEFT_BENCH_URING)
  find_library(uring_library uring REQUIRED)
  weft_benchmark(uring-echo net/uring_echo.cpp ${uring_library})
  weft_benchmark(file-io net/file_io.cpp weft::weft ${uring_library})
endif()

if(WEFT_BENCH_BOOST)
  find_package(Boost CONFIG REQUIRED COMPONENTS fiber context)
  find_package(Threads REQUIRED)
  weft_benchmark(yardstick-boost boost/yardstick.cpp Boost::fiber Boost::context Threads::Threads)
endif()

if(WEFT_BUILD_TESTS)
  add_test(NAME yardstick COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:yardstick>)
  add_test(NAME echo_load COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/net/test.sh $<TARGET_FILE:echo-load>
                                  $<TARGET_FILE:yardstick> $<TARGET_FILE:epoll-echo>)
  add_test(NAME compare COMMAND python3 -B -m unittest test_compare WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(yardstick echo_load compare PROPERTIES TIMEOUT 120)
endif()

weft_add_folders(*/CMakeLists.txt)
