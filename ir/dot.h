#pragma once

#include <string>

#include "ir/dialect.h"

namespace jit::ir {

/// The graph in Graphviz's language. Each kernel is a box with a title, and an edge that leaves one
/// says why that value is stored.
std::string to_dot(GraphOp graph, llvm::function_ref<std::string(KernelOp)> title_of);

}  // namespace jit::ir
