weft_test_suite(groups SOURCES *_test.cpp)

# The sanitizers bring their own malloc.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(no_allocation no_allocation.cpp)
  weft_test_target(no_allocation)
  weft_add_test(groups.no_allocation WEFT_MAXPROCS=2 no_allocation)
  set_tests_properties(groups.no_allocation PROPERTIES SKIP_RETURN_CODE 77)
endif()
