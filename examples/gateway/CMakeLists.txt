# The gateway and its demo. They are left out unless toml++ and hiredis are there, which the tests insist on.
if(NOT TARGET weft::http OR NOT TARGET weft::profiling) # debug::serve needs the second
  return()
endif()
find_package(tomlplusplus 3.3 CONFIG QUIET)
find_library(hiredis_library hiredis)
if(NOT tomlplusplus_FOUND OR NOT hiredis_library)
  if(WEFT_BUILD_TESTS)
    message(FATAL_ERROR "examples/gateway needs toml++ 3.3 and hiredis (libtomlplusplus-dev, libhiredis-dev)")
  endif()
  message(STATUS "examples/gateway is left out: it needs toml++ 3.3 and hiredis")
  return()
endif()

add_executable(gateway cache.cpp cache_rules.cpp cache_store.cpp config.cpp main.cpp redis.cpp routes.cpp service.cpp)
target_link_libraries(gateway PRIVATE weft::http tomlplusplus::tomlplusplus ${hiredis_library})
weft_strict(gateway)

foreach(program backend load)
  add_executable(gateway-${program} demo/${program}.cpp)
  target_link_libraries(gateway-${program} PRIVATE weft::http)
  weft_strict(gateway-${program})
endforeach()
add_custom_target(gateway-demo DEPENDS gateway gateway-backend gateway-load)

if(WEFT_BUILD_TESTS)
  add_test(NAME gateway COMMAND python3 -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME gateway.rules COMMAND promtool test rules ${PROJECT_SOURCE_DIR}/deploy/monitoring/rules_test.yaml)
  set_tests_properties(gateway PROPERTIES TIMEOUT 240 ENVIRONMENT
                                          "GATEWAY=$<TARGET_FILE:gateway>;TSAN_OPTIONS=atexit_sleep_ms=0")
endif()
