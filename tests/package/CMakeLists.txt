# The ways to use weft that need no new build of it, and one that builds it unoptimised. The part `packages` of
# scripts/check-all has the others.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR BUILD_SHARED_LIBS
   OR NOT WEFT_INSTALL)
  return()
endif()

set(ways find_package pkg_config tarball missing_packages fetch_content_shared)
if(EXISTS /etc/debian_version)
  list(APPEND ways deb)
endif()
foreach(way IN LISTS ways)
  weft_add_test(package.${way} CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/use.sh ${way}
                ${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(package.fetch_content_shared PROPERTIES TIMEOUT 900 PROCESSORS 2)

add_test(NAME reference COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/reference.sh)
