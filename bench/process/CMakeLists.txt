# What a process costs as a whole: starting, idling, and having many processors.
weft_benchmark(width width.cpp weft::weft)
weft_benchmark(startup startup.cpp weft::weft)
weft_benchmark(empty empty.cpp)

# The target names shared objects by their full paths, which -static refuses; so this takes their archives.
if(NOT BUILD_SHARED_LIBS AND NOT weft_uses_boost)
  get_target_property(libraries weft LINK_LIBRARIES)
  list(TRANSFORM libraries REPLACE "\\.so$" ".a")
  weft_benchmark(empty-static empty.cpp -static)
  weft_benchmark(startup-static startup.cpp -static $<TARGET_FILE:weft> ${libraries})
  add_dependencies(startup-static weft)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_OPTIONS)
    set_property(TARGET startup-static APPEND PROPERTY ${property} $<TARGET_PROPERTY:weft,INTERFACE_${property}>)
  endforeach()
  set_target_properties(empty-static startup-static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
