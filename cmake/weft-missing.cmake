# Turns linking one of weft's libraries that is not there into an error that says what it needs. Both the build and
# the installed package use this.

# The stand-in appears only once the whole project has been read, so if(TARGET weft::NAME) stays false. It links the
# explanation, which CMake takes for a missing target, and prints only if something links the stand-in.
function(weft_explain_missing name needs)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                                           CALL weft_add_stand_in ${name} [[${needs}]])")
endfunction()

function(weft_add_stand_in name needs)
  if(NOT TARGET weft::${name})
    add_library(weft::${name} INTERFACE IMPORTED GLOBAL)
    set_target_properties(weft::${name} PROPERTIES INTERFACE_LINK_LIBRARIES "weft::${name} needs ${needs}")
  endif()
endfunction()
