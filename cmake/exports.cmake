# What a shared library of weft's exports: that which the public headers declare, under the version WEFT_MAJOR.MINOR.
# Internals that another of its libraries uses, and classes that the headers only name, go under WEFT_PRIVATE_X.Y.Z.
#
# The sources are compiled with hidden visibility, and reach each exported header through a wrapper that lifts it.
# So neither the headers nor the sources carry an export macro that could be forgotten.

# Writes the wrappers for headers, which are given relative to `folder`.
function(weft_wrap_headers folder)
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exported/${header} CONTENT [[
#pragma GCC visibility push(default)
#include "${folder}/${header}"
#pragma GCC visibility pop
]])
  endforeach()
endfunction()

# Sets `variable` to patterns for the members of each class that one of the public headers declares, and none defines.
function(weft_opaque_classes variable)
  set(text "")
  foreach(header IN LISTS ARGN)
    file(READ ${PROJECT_SOURCE_DIR}/include/${header} more)
    string(APPEND text "${more}")
  endforeach()
  string(REGEX MATCHALL "\n *(friend )?(class|struct) [a-z_]+;" names "${text}")
  list(TRANSFORM names REPLACE "^.* " "")
  list(REMOVE_ITEM names "")
  list(REMOVE_DUPLICATES names)
  set(patterns "")
  foreach(name IN LISTS names)
    if(NOT text MATCHES "(class |struct |::)${name} (final |: |{)")
      # Mangled, a name follows its length, and is followed by E unless it qualifies another.
      string(LENGTH ${name} length)
      foreach(start N NK ZN ZNK)
        string(APPEND patterns " _Z${start}4weft*${length}${name}[0-9CDa-z]*;")
      endforeach()
    endif()
  endforeach()
  set(${variable} "${patterns}" PARENT_SCOPE)
endfunction()

# weft's own tests call internals, so a build with them hides nothing.
if(BUILD_SHARED_LIBS AND NOT WEFT_BUILD_TESTS)
  set(weft_hides_internals ON)
  file(GLOB_RECURSE weft_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include include/*.hpp)
  weft_wrap_headers(${PROJECT_SOURCE_DIR}/include ${weft_headers})
  weft_opaque_classes(weft_opaque ${weft_headers})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/exports.map.in exports.map @ONLY)
  # It defines weft_this_thread outside the namespace that declares it, where GCC forgets the visibility.
  set_source_files_properties(src/sched/machine.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=default)
else()
  set(weft_hides_internals OFF)
endif()

function(weft_limit_exports target)
  if(weft_hides_internals)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                               LINK_DEPENDS ${PROJECT_BINARY_DIR}/exports.map)
    target_include_directories(${target} BEFORE PRIVATE ${PROJECT_BINARY_DIR}/exported)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map")
  endif()
endfunction()

# Has libweft export what the current folder's files include of its internals, directly or not.
function(weft_use_internals)
  if(NOT weft_hides_internals)
    return()
  endif()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME own)
  file(GLOB unread *.cpp *.hpp)
  set(headers "")
  while(unread)
    list(POP_FRONT unread file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} included REGEX "^#include \"[a-z]+/")
    list(TRANSFORM included REPLACE "^#include \"([^\"]+).*" "\\1")
    foreach(header IN LISTS included)
      if(NOT header MATCHES "^${own}/" AND NOT header IN_LIST headers)
        list(APPEND headers ${header})
        list(APPEND unread ${PROJECT_SOURCE_DIR}/src/${header})
      endif()
    endforeach()
  endwhile()
  weft_wrap_headers(${PROJECT_SOURCE_DIR}/src ${headers})
endfunction()
