#pragma once

#include <string>

#include "ir/graph.h"
#include "runtime/plan/plan.h"

// Telling users what became of their function. The Plan must be the fused graph's.

namespace jit::detail {

/// Each launch with its lines and its work, and for each tensor that it stores, why.
std::string explain(const ir::Graph& fused, const Plan& plan);
/// Likewise, as a last section, for what runs once.
std::string explain_setup(ir::GraphOp setup, const Plan& plan);

/// Graphviz text. If the graph is fused, each kernel is a box around its ops.
std::string draw(const ir::Graph& graph, const Plan& plan);

}  // namespace jit::detail
