#pragma once

#include "ir/dialect.h"

// A pass is a plain function on a graph. Each is one sweep over the ops, without recursion, so that
// its time and its stack stay in proportion on a chain of 100,000 ops.

namespace jit::passes {

struct Options {
  bool fast_math = false;
  bool fuse = true;
};

/// Computes equal ops once, `a * b` and `b * a` included. Constants are equal when their bits are.
void eliminate_common_subexpressions(ir::GraphOp graph, const Options& options);

/// Folds constants, composes views and applies algebraic identities. Without `fast_math` every
/// result keeps its bits, NaN, infinities and the sign of zero included.
void simplify(ir::GraphOp graph, const Options& options);

/// Removes what no output depends on. Guards stay.
void remove_dead_code(ir::GraphOp graph, const Options& options);

/// Leaves only kernels and guards in the graph. Each output becomes a kernel result of its own, so
/// that outputs never share memory with an input or with each other.
void fuse(ir::GraphOp graph, const Options& options);

/// All that comes before `fuse`.
void optimize(ir::GraphOp graph, const Options& options);

}  // namespace jit::passes
