# Symbols, files and lines come from libbacktrace. GCC keeps one in its own folders, where Clang's linker looks too.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a OUTPUT_VARIABLE archive
                OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET archive PARENT_PATH folder)
if(IS_ABSOLUTE "${archive}" AND EXISTS "${folder}/include/backtrace.h")
  # By its full path, since the other headers in that folder are for GCC alone.
  target_compile_definitions(weft PRIVATE "WEFT_BACKTRACE_HEADER=\"${folder}/include/backtrace.h\"")
  weft_link_dependency(weft backtrace)
else()
  find_library(WEFT_BACKTRACE_LIBRARY backtrace)
  find_file(WEFT_BACKTRACE_HEADER backtrace.h)
  if(WEFT_BACKTRACE_LIBRARY AND WEFT_BACKTRACE_HEADER)
    target_compile_definitions(weft PRIVATE "WEFT_BACKTRACE_HEADER=\"${WEFT_BACKTRACE_HEADER}\"")
    weft_link_dependency(weft ${WEFT_BACKTRACE_LIBRARY})
  else()
    message(STATUS "weft: libbacktrace was not found, so backtraces name only exported functions, without lines")
  endif()
endif()
weft_link_dependency(weft ${CMAKE_DL_LIBS})

# The index of unwind tables, which GCC leaves out of static programs.
target_link_options(weft PUBLIC LINKER:--eh-frame-hdr)
