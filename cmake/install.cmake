# What `cmake --install` puts down: the libraries, the headers, and the files for find_package and pkg-config, which
# hold no path of the prefix. The component `runtime` has the shared libraries, and `development` all else.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(weft_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

# Sets `variable` to a property of the target, or to nothing.
function(weft_get variable target property)
  get_property(value TARGET ${target} PROPERTY ${property})
  set(${variable} "${value}" PARENT_SCOPE)
endfunction()

# Sets `variable` to the names of weft's other libraries that the target links.
function(weft_get_siblings variable target)
  weft_get(linked ${target} LINK_LIBRARIES)
  list(FILTER linked INCLUDE REGEX "^weft::")
  list(TRANSFORM linked REPLACE "^weft::" "")
  set(${variable} "${linked}" PARENT_SCOPE)
endfunction()

# The flags are read from the target, so that the two cannot differ. A static library's dependencies are not
# `.private`, since there is no shared one beside it to prefer.
function(weft_install_pkg_config target)
  weft_get(description ${target} WEFT_DESCRIPTION)
  weft_get(modules ${target} WEFT_MODULES)
  weft_get_siblings(requires ${target})
  list(REVERSE requires) # the order for a static link
  list(TRANSFORM requires REPLACE ".+" "weft-\\0 = ${PROJECT_VERSION}")
  list(TRANSFORM requires REPLACE "^weft-weft" "weft")
  list(APPEND requires ${modules})
  list(JOIN requires ", " requires)

  weft_get(cflags ${target} INTERFACE_COMPILE_OPTIONS)
  list(TRANSFORM cflags REPLACE "^\\$<\\$<COMPILE_LANGUAGE:[A-Z,]+>:(.*)>$" "\\1")
  weft_get(definitions ${target} INTERFACE_COMPILE_DEFINITIONS)
  list(FILTER definitions EXCLUDE REGEX BUILD_INTERFACE)
  list(TRANSFORM definitions PREPEND -D)
  weft_get(libs ${target} WEFT_FLAGS)
  weft_get(link_options ${target} INTERFACE_LINK_OPTIONS)
  list(TRANSFORM link_options REPLACE "^LINKER:" "-Wl,")
  list(APPEND cflags ${definitions})
  list(APPEND libs ${link_options})
  if(target STREQUAL "weft")
    list(APPEND cflags -std=c++23 -pthread)
    list(APPEND libs -pthread)
  endif()
  list(JOIN cflags " " cflags)
  list(JOIN libs " " libs)

  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(REPLACE _ - module ${target})
  configure_file(cmake/weft.pc.in ${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Each library has an export file of its own, so that a user needs only the dependencies of those that it links.
set(weft_imports "")
get_property(weft_libraries GLOBAL PROPERTY WEFT_LIBRARIES)
foreach(target IN LISTS weft_libraries)
  weft_get(name ${target} EXPORT_NAME)
  if(NOT target STREQUAL "weft")
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
  install(TARGETS ${target} EXPORT ${target}-targets LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
          ARCHIVE COMPONENT development INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target}-targets NAMESPACE weft:: DESTINATION ${weft_package_dir})
  weft_install_pkg_config(${target})

  weft_get_siblings(siblings ${target})
  weft_get(packages ${target} WEFT_FIND)
  weft_get(debian ${target} WEFT_DEBIAN)
  list(JOIN debian " " debian)
  string(APPEND weft_imports
         "weft_import(${name} ${target}-targets.cmake [[${siblings}]] [[${packages}]] [[${debian}]])\n")
endforeach()

get_property(weft_optional GLOBAL PROPERTY WEFT_OPTIONAL)
foreach(name IN LISTS weft_optional)
  get_property(needs GLOBAL PROPERTY WEFT_NEEDS_${name})
  if(NOT TARGET weft::${name})
    string(APPEND weft_imports "set(weft_${name}_NEEDS \"a build of weft with ${needs}\")\n")
  endif()
endforeach()

configure_file(cmake/weft-config.cmake.in weft-config.cmake @ONLY)
write_basic_package_version_file(weft-config-version.cmake VERSION ${PROJECT_VERSION} COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
              cmake/weft-missing.cmake DESTINATION ${weft_package_dir})
install(DIRECTORY include/weft TYPE INCLUDE)
install(DIRECTORY tools/ DESTINATION ${CMAKE_INSTALL_DATADIR}/weft USE_SOURCE_PERMISSIONS)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libweft-dev RENAME copyright)
