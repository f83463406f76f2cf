fusejit_device_test(numerics SOURCES
  reference/array.cpp
  reference/elementwise.cpp
  reference/indexing.cpp
  reference/number.cpp
  reference/promotion.cpp
  reference/rules.cpp

  graph/creation_moves.cpp
  graph/draft.cpp
  graph/elementwise_moves.cpp
  graph/generator.cpp
  graph/graph.cpp
  graph/verify.cpp
  graph/view_moves.cpp

  checker.cpp
  op_table.cpp
  samples.cpp
  transfer.cpp

  cast_test.cpp
  example_test.cpp
  invariance_test.cpp
  op_test.cpp
  promotion_test.cpp
  random_graph_test.cpp
  reference_test.cpp
  rewrite_test.cpp
  ulp_test.cpp)
