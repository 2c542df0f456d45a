# Model checks: the runtime's own sources under Relacy, and the protocols that involve the kernel under Spin.
# Both checkers are their own sanitizers, so they are left out of builds that have one.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_path(WEFT_RELACY_INCLUDE_DIR relacy/relacy.hpp REQUIRED)
find_program(WEFT_SPIN spin REQUIRED)

# It does not link weft: runtime.cpp is weft, compiled for the checker.
add_executable(weft_models checker.cpp kernel.cpp main.cpp runtime.cpp scenarios.cpp)
weft_strict(weft_models)
target_compile_features(weft_models PRIVATE cxx_std_23)
target_include_directories(weft_models PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_models SYSTEM PRIVATE ${WEFT_RELACY_INCLUDE_DIR})
target_link_libraries(weft_models PRIVATE Boost::context)
target_compile_definitions(weft_models PRIVATE WEFT_PORTABLE_SWITCH WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Relacy changes stacks with longjmp, which the fortified one refuses.
target_compile_options(weft_models PRIVATE -U_FORTIFY_SOURCE -ffunction-sections -fdata-sections)
target_compile_options(weft_models PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # about fences that are never run
# Only for its calls before each plain access, which checker.cpp answers. The sanitizer's library is not linked.
set_source_files_properties(runtime.cpp scenarios.cpp PROPERTIES COMPILE_OPTIONS "-fsanitize=thread;-O1;-g1")
set(kernel_calls clock_gettime epoll_create1 epoll_ctl epoll_wait eventfd eventfd_write syscall timerfd_create
                 timerfd_settime _Znwm _ZnwmSt11align_val_t _ZdlPv _ZdlPvm _ZdlPvmSt11align_val_t)
list(TRANSFORM kernel_calls PREPEND LINKER:--wrap=)
target_link_options(weft_models PRIVATE -no-pie LINKER:--gc-sections,--unresolved-symbols=ignore-all ${kernel_calls})

weft_add_test(models.scenarios "" weft_models scenarios)
weft_add_test(models.orderings "" weft_models orderings)
weft_add_test(models.spin SPIN=${WEFT_SPIN} ${CMAKE_CURRENT_SOURCE_DIR}/spin/check)
