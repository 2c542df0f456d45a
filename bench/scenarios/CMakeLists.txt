# Each source is the program scenario-NAME, which measures one policy, off and on. `scenarios` builds them all.
if(NOT TARGET weft::http)
  return()
endif()

add_custom_target(scenarios)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(scenario-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(scenario-${name} PRIVATE bench_common weft::http)
  weft_strict(scenario-${name})
  add_dependencies(scenarios scenario-${name})
endforeach()

find_package(PostgreSQL QUIET)
if(PostgreSQL_FOUND)
  target_link_libraries(scenario-pool PRIVATE PostgreSQL::PostgreSQL)
endif()
