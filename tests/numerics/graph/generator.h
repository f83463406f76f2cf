#pragma once

#include "numerics/graph/graph.h"

namespace jit::test {

enum class Style {
  /// Every elementwise op, on every dtype and on all sorts of values.
  elementwise,
  /// Views, reductions, contractions, lookups and layers; mostly on small whole numbers, so that
  /// whole chains of them have one right answer.
  dense,
  /// The same ops, on f64 values at which all are smooth.
  differentiable,
  /// Convolutions, pools and attention, with the dense ops between them.
  images,
  differentiable_images,
};

/// A function of about twenty ops with several outputs, and three calls at different sizes: the
/// first is compiled for its sizes, the second makes them symbolic, and the third meets the guards.
Graph random_graph(Style style, int seed);

/// So many seeds from 0 are sure to use each move; the elementwise ones, each dtype and op too.
int seeds_for_coverage(Style style);

}  // namespace jit::test
