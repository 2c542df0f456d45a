cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "Go's runtime for C++" LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "weft runs on Linux, on x86-64 and AArch64")
endif()

option(WEFT_BUILD_TESTS "Build the tests" OFF)
option(WEFT_BUILD_EXAMPLES "Build the examples" OFF)
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
option(WEFT_PORTABLE_SWITCH "Switch stacks with Boost.Context on x86-64 too" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The warnings that weft's own code is built with.
function(weft_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                           $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

set(weft_layers os fiber timer poll sched preempt sync net metrics policy diag testing)
list(TRANSFORM weft_layers REPLACE ".+" "src/\\0/*.cpp" OUTPUT_VARIABLE weft_patterns)
file(GLOB weft_sources CONFIGURE_DEPENDS ${weft_patterns})
add_library(weft ${weft_sources})
add_library(weft::weft ALIAS weft)
weft_strict(weft)
set_target_properties(weft PROPERTIES POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_features(weft PUBLIC cxx_std_23)
target_include_directories(weft PRIVATE src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weft PUBLIC Threads::Threads)
target_compile_options(weft PRIVATE -fno-semantic-interposition)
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
  set(weft_uses_boost ON)
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  target_link_libraries(weft PRIVATE Boost::context)
  target_compile_definitions(weft PUBLIC WEFT_PORTABLE_SWITCH)
endif()

# Optional. It is linked by its full path, which the installed package repeats.
find_library(WEFT_URING_LIBRARY uring)
find_path(WEFT_URING_INCLUDE_DIR liburing.h)
if(WEFT_URING_LIBRARY AND WEFT_URING_INCLUDE_DIR)
  target_include_directories(weft SYSTEM PRIVATE ${WEFT_URING_INCLUDE_DIR})
  target_link_libraries(weft PRIVATE ${WEFT_URING_LIBRARY})
  target_compile_definitions(weft PUBLIC $<BUILD_INTERFACE:WEFT_URING>)
endif()

# A folder of src/ with a CMakeLists.txt adds its dependencies to weft, or is a library of its own.
function(weft_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS ${ARGN})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
weft_add_folders(src/diag/CMakeLists.txt src/tls/CMakeLists.txt src/profiling/CMakeLists.txt src/http/CMakeLists.txt)

include(cmake/install.cmake)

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
