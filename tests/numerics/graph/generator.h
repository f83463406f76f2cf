#pragma once

#include "numerics/graph/graph.h"

namespace jit::test {

/// A function of about twenty ops with several outputs, and three calls at different sizes: the
/// first is compiled for its sizes, the second makes them symbolic, and the third meets the guards.
Graph random_graph(int seed);

/// So many consecutive seeds are sure to use every dtype, every op and every move.
int seeds_for_coverage();

}  // namespace jit::test
