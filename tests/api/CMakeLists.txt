set(sources
  cache_test.cpp cpu_paths_test.cpp creation_test.cpp dump_test.cpp embedding_test.cpp error_test.cpp
  explain_test.cpp fusion_test.cpp gather_test.cpp index_error_test.cpp indexing_test.cpp
  linalg_test.cpp manipulation_test.cpp nn_test.cpp npy_test.cpp op_check.cpp op_error_test.cpp
  program_test.cpp reduction_test.cpp report_test.cpp sizes_test.cpp tensor_test.cpp threads_test.cpp
  trace_test.cpp)
fusejit_device_test(api SOURCES ${sources} exit_test.cpp kernel_shapes_test.cpp large_test.cpp
                    matmul_paths_test.cpp planner_test.cpp)
fusejit_sanitized_test(api CUDA SOURCES ${sources})
fusejit_sanitized_test(matmul SOURCES matmul_paths_test.cpp)

# The matmul tiles of processors that this one may not be.
foreach(tiles avx512 neon)
  fusejit_test_on_cpu(api.${tiles}_tiles "" api_test --gtest_filter=MatmulPaths.*)
  set_property(TEST api.${tiles}_tiles APPEND PROPERTY ENVIRONMENT FUSEJIT_MATMUL_TILES=${tiles})
endforeach()
