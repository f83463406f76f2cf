#pragma once

#include "ir/dialect.h"

// A pass is a plain function on a graph. Each is one sweep over the ops, without recursion, so that
// its time and its stack stay in proportion on a chain of 100,000 ops.

namespace jit::passes {

struct Options {
  bool fast_math = false;
  bool fuse = true;
  /// A GPU needs far more independent work, and its matmul reads fewer layouts.
  bool for_gpu = false;
};

/// Computes equal ops once, `a * b` and `b * a` included. Constants are equal when their bits are.
void eliminate_common_subexpressions(ir::GraphOp graph, const Options& options);

/// Folds constants, composes views and applies algebraic identities. Without `fast_math` every
/// result keeps its bits, NaN, infinities and the sign of zero included.
void simplify(ir::GraphOp graph, const Options& options);

/// Removes what no output depends on. Guards stay.
void remove_dead_code(ir::GraphOp graph, const Options& options);

/// Adds a guard for each thing about the symbols that keeps an op within its operands. After it,
/// indices can be composed and rearranged freely.
void guard_bounds(ir::GraphOp graph, const Options& options);

/// Does a long reduction or prefix sum in two stages where its rows are too few to occupy the
/// device. The cut depends on the shape alone, so the bits do not depend on the threads.
void split_reductions(ir::GraphOp graph, const Options& options);
/// The flag on the reduction that it makes for the first stage.
inline constexpr llvm::StringLiteral kFirstStage = "first_stage";

/// Leaves only kernels and guards in the graph. Each output becomes a kernel result of its own, so
/// that outputs never share memory with an input or with each other.
void fuse(ir::GraphOp graph, const Options& options);

/// From the `traced` stage to the `optimized` one, and from that to the `fused` one.
void optimize(ir::GraphOp graph, const Options& options);
void make_kernels(ir::GraphOp graph, const Options& options);

}  // namespace jit::passes
