# How each of weft's libraries is defined. What its packages must say is kept in WEFT_* properties of its target, and
# the global properties WEFT_LIBRARIES and WEFT_OPTIONAL list those that are built and those that could be.
include(${CMAKE_CURRENT_LIST_DIR}/exports.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/weft-missing.cmake)

# The warnings that weft's own code is built with. An enclosing project sees none unless it asks.
function(weft_strict target)
  if(PROJECT_IS_TOP_LEVEL OR WEFT_WERROR)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                             $<$<BOOL:${WEFT_WERROR}>:-Werror>)
  endif()
endfunction()

# With CMAKE_UNITY_BUILD each folder is compiled as one file, so the names in its files must not clash.
function(weft_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(CMAKE_UNITY_BUILD)
    # These two would object to the joining itself.
    target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# weft_library(TARGET SOURCE...): weft is also called weft::weft, and weft_NAME weft::NAME.
function(weft_library target)
  string(REGEX REPLACE "^weft_" "" name ${target})
  add_library(${target} ${ARGN})
  add_library(weft::${name} ALIAS ${target})
  weft_strict(${target})
  weft_unite_folders(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                             VERSION ${PROJECT_VERSION} SOVERSION ${weft_abi_version})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # Reading these would be a third of the build.
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <expected> <functional> <memory>
                            <mutex> <optional> <span> <stop_token> <string> <system_error> <vector>)
  weft_limit_exports(${target})
  set_property(GLOBAL APPEND PROPERTY WEFT_LIBRARIES ${target})
endfunction()

# weft_optional_library(NAME DESCRIPTION text NEEDS text IF condition...)
# Builds weft::NAME from the current folder if the condition holds; whoever links it otherwise is told what it NEEDS.
# An enclosing project builds it only if it links or installs it.
function(weft_optional_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "DESCRIPTION;NEEDS" "IF")
  set_property(GLOBAL APPEND PROPERTY WEFT_OPTIONAL ${name})
  set_property(GLOBAL PROPERTY WEFT_NEEDS_${name} "${library_NEEDS}")
  if(WEFT_CORE_ONLY)
    weft_explain_missing(${name} "WEFT_CORE_ONLY=OFF, and ${library_NEEDS}")
  elseif(NOT (${library_IF}))
    weft_explain_missing(${name} "${library_NEEDS}")
    if(PROJECT_IS_TOP_LEVEL)
      message(STATUS "weft::${name} is left out: it needs ${library_NEEDS}")
    endif()
  else()
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    weft_library(weft_${name} ${sources})
    set_target_properties(weft_${name} PROPERTIES WEFT_DESCRIPTION "${library_DESCRIPTION}")
    target_include_directories(weft_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(weft_${name} PUBLIC weft::weft)
    if(NOT PROJECT_IS_TOP_LEVEL AND NOT WEFT_INSTALL)
      set_target_properties(weft_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endif()
endfunction()

# weft_link_dependency(TARGET ITEM... [FIND arguments] [MODULES name...] [FLAGS flag...] [DEBIAN package...])
# Links someone else's library, which users of a static TARGET must link too. If the items are imported targets, FIND
# has find_package's arguments for them, and pkg-config needs either MODULES or FLAGS.
function(weft_link_dependency target)
  cmake_parse_arguments(PARSE_ARGV 1 dependency "" "FIND" "MODULES;FLAGS;DEBIAN")
  foreach(item IN LISTS dependency_UNPARSED_ARGUMENTS)
    # A system library goes by its name, so that the package holds no path of this machine.
    cmake_path(GET item PARENT_PATH folder)
    if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      string(REGEX REPLACE ".*/lib([^/.]+)[^/]*$" "\\1" item ${item})
    endif()
    target_link_libraries(${target} PRIVATE ${item})
    if(IS_ABSOLUTE ${item})
      list(APPEND dependency_FLAGS ${item})
    elseif(NOT TARGET ${item})
      list(APPEND dependency_FLAGS -l${item})
    endif()
  endforeach()
  if(NOT BUILD_SHARED_LIBS)
    foreach(kind FIND MODULES FLAGS DEBIAN)
      set_property(TARGET ${target} APPEND PROPERTY WEFT_${kind} ${dependency_${kind}})
    endforeach()
  endif()
endfunction()
