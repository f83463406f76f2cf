# The runtime and the tracer again, under sanitizers. The compiler proper is linked as it is: it works
# inside LLVM's libraries, which are not instrumented.

set(asan_flags -fsanitize=address,undefined -fno-sanitize-recover=all
               -fno-sanitize=function)  # generated code has no type tags for it to check
set(tsan_flags -fsanitize=thread)
set(sanitizer_environment
  # LLVM's inline allocators would poison memory that its uninstrumented code then reuses.
  ASAN_OPTIONS=allow_user_poisoning=0:allocator_may_return_null=1:protect_shadow_gap=0
  TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
  ASAN_SYMBOLIZER_PATH=${LLVM_TOOLS_BINARY_DIR}/llvm-symbolizer)

set(instrumented_sources)
foreach(layer base os plan runtime_core frontend)
  get_target_property(folder fusejit_${layer} SOURCE_DIR)
  get_target_property(sources fusejit_${layer} SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/)
  list(APPEND instrumented_sources ${sources})
endforeach()

function(fusejit_sanitize target sanitizer)
  target_compile_options(${target} PRIVATE -O0 -gline-tables-only ${${sanitizer}_flags})
  target_link_options(${target} PRIVATE ${${sanitizer}_flags})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # or lint sees each file again
endfunction()

foreach(sanitizer asan tsan)
  add_library(fusejit_${sanitizer} OBJECT ${instrumented_sources} support/main.cpp support/support.cpp)
  target_link_libraries(fusejit_${sanitizer} PUBLIC
    fusejit_frontend GTest::gmock $<TARGET_NAME_IF_EXISTS:fusejit_cuda_headers>)
  target_compile_definitions(fusejit_${sanitizer} PRIVATE FUSEJIT_CUDA_LIBRARY_DIR="${FUSEJIT_CUDA_LIBRARY_DIR}")
  target_precompile_headers(fusejit_${sanitizer} PRIVATE
    <algorithm> <filesystem> <functional> <map> <mutex> <variant> <fmt/core.h>)
  fusejit_sanitize(fusejit_${sanitizer} ${sanitizer})
endforeach()

# fusejit_sanitized_test(NAME [CUDA] SOURCES ...): with CUDA, it runs on the simulated GPU too.
function(fusejit_sanitized_test name)
  cmake_parse_arguments(ARG CUDA "" SOURCES ${ARGN})
  foreach(sanitizer asan tsan)
    set(program ${name}_${sanitizer}_test)
    add_executable(${program} ${ARG_SOURCES})
    target_link_libraries(${program} PRIVATE fusejit_${sanitizer})
    set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
    fusejit_sanitize(${program} ${sanitizer})

    add_test(NAME ${name}.${sanitizer}.cpu COMMAND ${program})
    set_tests_properties(${name}.${sanitizer}.cpu PROPERTIES
      LABELS sanitizer ENVIRONMENT "${sanitizer_environment};FUSEJIT_DEVICE=cpu")
    if(ARG_CUDA AND FUSEJIT_HAS_CUDA)
      add_test(NAME ${name}.${sanitizer}.cuda COMMAND ${program})
      set_tests_properties(${name}.${sanitizer}.cuda PROPERTIES LABELS sanitizer
        ENVIRONMENT "${sanitizer_environment};FUSEJIT_DEVICE=cuda;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/sim")
    endif()
  endforeach()
endfunction()
