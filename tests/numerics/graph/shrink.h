#pragma once

#include <functional>

#include "numerics/graph/graph.h"

namespace jit::test {

/// A graph that still `fails`, with as few calls, outputs, nodes and odd layouts as it can find.
Graph shrunk(Graph graph, const std::function<bool(const Graph&)>& fails);

}  // namespace jit::test
