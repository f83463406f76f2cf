# How test programs are built, and run on each target.

# Test code is not what is being timed, and builds much faster without optimisation.
function(fusejit_test_flags target)
  target_compile_options(${target} PRIVATE -O0)
endfunction()

add_library(test_support OBJECT support/main.cpp support/support.cpp)
target_link_libraries(test_support PUBLIC GTest::gmock fmt::fmt ${CMAKE_DL_LIBS})
target_include_directories(test_support PUBLIC $<TARGET_PROPERTY:fusejit,INTERFACE_INCLUDE_DIRECTORIES>)
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <filesystem> <functional> <thread>)
fusejit_test_flags(test_support)

# fusejit_test_on_cuda(NAME COMMAND...): on a real GPU if there is one, else on the simulated one.
function(fusejit_test_on_cuda name)
  if(FUSEJIT_HAS_CUDA)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/on_gpu.sh ${PROJECT_BINARY_DIR} ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS cuda)
  endif()
endfunction()

# fusejit_test_on_cpu(NAME LEVEL COMMAND...): LEVEL is an x86-64 level, or "" for this machine's.
function(fusejit_test_on_cpu name level)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS cpu ENVIRONMENT "FUSEJIT_DEVICE=cpu;FUSEJIT_CPU=${level}")
endfunction()

# fusejit_device_test(NAME SOURCES ...): a program against the public API, run on every target.
function(fusejit_device_test name)
  cmake_parse_arguments(ARG "" "" SOURCES ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_property(GLOBAL APPEND PROPERTY FUSEJIT_DEVICE_TESTS ${name}_test)  # for the GPU kit
  target_link_libraries(${name}_test PRIVATE test_support fusejit::jit)
  target_compile_options(${name}_test PRIVATE -O1)
  target_precompile_headers(${name}_test PRIVATE <gmock/gmock.h> <filesystem> <functional> <thread> <fmt/format.h>)

  fusejit_test_on_cpu(${name}.cpu "" ${name}_test)
  fusejit_test_on_cpu(${name}.avx2 x86-64-v3 ${name}_test)
  fusejit_test_on_cpu(${name}.sse2 x86-64 ${name}_test)
  fusejit_test_on_cuda(${name}.cuda $<TARGET_FILE:${name}_test>)
endfunction()
