weft_test_suite(diag OPTIMISED SOURCES *_test.cpp)
add_dependencies(diag_tests weft_scenario)

add_executable(dump_program dump_program.cpp)
weft_test_target(dump_program OPTIMISED)
add_dependencies(diag_tests dump_program)

find_program(WEFT_GDB gdb REQUIRED)
target_compile_definitions(diag_tests PRIVATE WEFT_DUMP_PROGRAM="$<TARGET_FILE:dump_program>" WEFT_GDB="${WEFT_GDB}"
                                              WEFT_GDB_SCRIPT="${PROJECT_SOURCE_DIR}/tools/weft-gdb.py")
# It looks for its own lines and inlined functions, and for frames that only a frame pointer describes.
set_source_files_properties(dump_stacks_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                                                            COMPILE_OPTIONS "-g1;-fno-omit-frame-pointer")
