# The reference, and what compares the library with it. Other test programs use it too.
add_library(test_reference OBJECT
  reference/array.cpp
  reference/bounded.cpp
  reference/contraction.cpp
  reference/elementwise.cpp
  reference/indexing.cpp
  reference/layers.cpp
  reference/lookup.cpp
  reference/number.cpp
  reference/promotion.cpp
  reference/rearrange.cpp
  reference/reduction.cpp
  reference/rules.cpp
  reference/windows.cpp

  checker.cpp
  convolution_check.cpp
  gradient_check.cpp
  samples.cpp
  transfer.cpp)
target_link_libraries(test_reference PRIVATE test_support fusejit::jit)
target_compile_options(test_reference PRIVATE -O1)
target_precompile_headers(test_reference PRIVATE <gmock/gmock.h> <filesystem> <functional> <fmt/format.h>)

fusejit_device_test(numerics SOURCES
  graph/contraction_moves.cpp
  graph/creation_moves.cpp
  graph/differentiate.cpp
  graph/draft.cpp
  graph/elementwise_moves.cpp
  graph/generator.cpp
  graph/graph.cpp
  graph/joining_moves.cpp
  graph/layer_moves.cpp
  graph/lookup_moves.cpp
  graph/rearranging_moves.cpp
  graph/reduction_moves.cpp
  graph/shrink.cpp
  graph/survey.cpp
  graph/verify.cpp
  graph/view_moves.cpp
  graph/window_moves.cpp

  examples.cpp
  op_table.cpp

  aliasing_test.cpp
  cast_test.cpp
  example_test.cpp
  extreme_test.cpp
  gradient_test.cpp
  graph_size_test.cpp
  invariance_test.cpp
  kink_test.cpp
  layer_test.cpp
  lookup_test.cpp
  matmul_test.cpp
  op_table_test.cpp
  op_test.cpp
  promotion_test.cpp
  random_graph_test.cpp
  reference_test.cpp
  rewrite_test.cpp
  sum_test.cpp
  ulp_test.cpp)
target_link_libraries(numerics_test PRIVATE test_reference)

# It reads the library's own list of ops.
set_source_files_properties(op_table_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/layers/base)
