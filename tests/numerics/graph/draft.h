#pragma once

#include <cstdint>
#include <vector>

#include "numerics/graph/graph.h"
#include "numerics/samples.h"

namespace jit::test {

/// A random graph while it grows, with the choices that all its moves need.
struct Draft {
  Random random;
  Graph graph;
  /// Most values have this dtype, so that chains of ops form without casts between them.
  DType home;

  DType pick_dtype();
  /// Any node; more often a recent one, so that the graph gets deep.
  int pick_node();
  /// The same, but never a host number.
  int pick_tensor();

  /// Random values in a random layout, with `shapes[call]` in each call.
  int add_input(DType dtype, const std::vector<Ints>& shapes);
  /// An input that broadcasts with `node`: some axes are 1, left out, or added.
  int add_input_beside(int node, DType dtype);
  /// A host number or a tensor with no axes, as an argument or a constant.
  int add_scalar(DType dtype);
  /// One axis: its size in each call.
  Ints pick_sizes();
};

}  // namespace jit::test
