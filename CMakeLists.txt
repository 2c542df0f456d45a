cmake_minimum_required(VERSION 3.25)
project(weft DESCRIPTION "Go's runtime for C++" LANGUAGES CXX)

# Given to project(), the version would also become that of an enclosing project that has none.
file(STRINGS include/weft/version.hpp weft_numbers REGEX "^#define WEFT_VERSION_")
list(TRANSFORM weft_numbers REPLACE ".* " "")
list(JOIN weft_numbers . PROJECT_VERSION)
string(REGEX MATCH "^[0-9]+[.][0-9]+" weft_abi_version ${PROJECT_VERSION})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/weft/version.hpp)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "weft runs on Linux, on x86-64 and AArch64")
endif()

option(WEFT_BUILD_TESTS "Build the tests" OFF)
option(WEFT_BUILD_EXAMPLES "Build the examples" OFF)
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
option(WEFT_PORTABLE_SWITCH "Switch stacks with Boost.Context on x86-64 too" OFF)
option(WEFT_CORE_ONLY "Build only weft::weft, without liburing, whatever else is installed" OFF)
option(WEFT_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/library.cmake)
find_package(Threads REQUIRED QUIET)

set(weft_layers os fiber timer poll sched preempt sync net metrics policy diag testing)
list(TRANSFORM weft_layers REPLACE ".+" "src/\\0/*.cpp" OUTPUT_VARIABLE weft_patterns)
file(GLOB weft_sources CONFIGURE_DEPENDS ${weft_patterns})
weft_library(weft ${weft_sources})
set_target_properties(weft PROPERTIES WEFT_DESCRIPTION "${PROJECT_DESCRIPTION}")
target_compile_features(weft PUBLIC cxx_std_23)
target_include_directories(weft PRIVATE src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft PUBLIC Threads::Threads)
# Vectorising would return a switch's plan through memory (yield, pingpong).
set_source_files_properties(src/sched/park.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(weft PRIVATE -mprfchw) # prefetch for writing
endif()
# A large frame must not step over a stack's guard, and errno must follow a goroutine to another thread.
target_compile_options(weft PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>
                                   $<$<COMPILE_LANGUAGE:CXX>:-includeweft/errno.hpp>)
# The runtime's threads outlive dlclose, so a plug-in that holds it stays loaded.
target_link_options(weft PUBLIC LINKER:-z,nodelete)

if(WEFT_PORTABLE_SWITCH OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  weft_link_dependency(weft Boost::context FIND "Boost CONFIG COMPONENTS context" FLAGS -lboost_context
                       DEBIAN libboost-context${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
  target_compile_definitions(weft PUBLIC WEFT_PORTABLE_SWITCH)
endif()

if(NOT WEFT_CORE_ONLY)
  find_library(WEFT_URING_LIBRARY uring)
  find_path(WEFT_URING_INCLUDE_DIR liburing.h)
  if(WEFT_URING_LIBRARY AND WEFT_URING_INCLUDE_DIR)
    target_include_directories(weft SYSTEM PRIVATE ${WEFT_URING_INCLUDE_DIR})
    weft_link_dependency(weft ${WEFT_URING_LIBRARY} DEBIAN liburing-dev)
    target_compile_definitions(weft PUBLIC $<BUILD_INTERFACE:WEFT_URING>)
  endif()
endif()

# The first adds its dependencies to weft. The others are libraries of their own, each after those that it links.
foreach(folder diag tls profiling http)
  add_subdirectory(src/${folder})
endforeach()

# Adds the folder of each CMakeLists.txt that matches a pattern.
function(weft_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS ${ARGN})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

if(WEFT_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/cpack.cmake)
  endif()
endif()

set(CMAKE_UNITY_BUILD OFF) # it is for the libraries alone
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
