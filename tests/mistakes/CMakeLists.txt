# Between them, the presets run this with GCC and with Clang.
add_test(NAME mistakes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${CMAKE_CXX_COMPILER})
