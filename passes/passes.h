#pragma once

#include "ir/dialect.h"

// A pass is a plain function on the body of a graph or of a loop. Each is one sweep over the ops,
// without recursion, so that its time and its stack stay in proportion on a chain of 100,000 ops.

namespace jit::passes {

struct Options {
  bool fast_math = false;
  bool fuse = true;
  /// A GPU needs far more independent work, and its matmul reads fewer layouts.
  bool for_gpu = false;
  /// What a convolution's patches may take of a GPU's memory.
  std::int64_t patch_bytes = 256 << 20;
};

/// Computes equal ops once, `a * b` and `b * a` included. Constants are equal when their bits are.
void eliminate_common_subexpressions(mlir::Block& body, const Options& options);

/// Folds constants, composes views and applies algebraic identities. Without `fast_math` every
/// result keeps its bits, NaN, infinities and the sign of zero included.
void simplify(mlir::Block& body, const Options& options);

/// Removes what no output depends on, a loop's idle carries and results included. Guards and
/// collectives stay.
void remove_dead_code(mlir::Block& body, const Options& options);

/// Gives convolutions, and the ops between them, their channels last where that pays.
void choose_layouts(mlir::Block& body, const Options& options);

/// For a GPU, turns each convolution into a matmul of patches. Where these might take more than
/// `patch_bytes`, a loop makes them block by block.
void expand_convolutions(mlir::Block& body, const Options& options);
/// The flag on a value that is large and short-lived, so that it is stored as late as can be.
inline constexpr llvm::StringLiteral kWorkspace = "workspace";

/// Adds a guard for each thing about the symbols that keeps an op within its operands. After it,
/// indices can be composed and rearranged freely.
void guard_bounds(mlir::Block& body, const Options& options);

/// For the CPU, marks the ops from a matmul through a softmax to the next matmuls as a band (see
/// ir/band.h), so that attention's scores are never whole. Readers that cannot be in the same band,
/// as those of the way back cannot, get a band of their own that computes the scores again.
void form_bands(mlir::Block& body, const Options& options);

/// For the CPU, turns a long batch of tiny matmuls into sums of products, whose lanes can lie
/// across the batch.
void expand_small_matmuls(mlir::Block& body, const Options& options);

/// Does a long reduction or prefix sum in two stages where its rows are too few to occupy the
/// device. The cut depends on the shape alone, so the bits do not depend on the threads.
void split_reductions(mlir::Block& body, const Options& options);
/// The flag on the reduction that it makes for the first stage.
inline constexpr llvm::StringLiteral kFirstStage = "first_stage";

/// Leaves only kernels, loops, collectives and guards in the body. Each output becomes a kernel
/// result of its own, so that outputs never share memory with an input or with each other.
void fuse(mlir::Block& body, const Options& options);

using Pass = void (*)(mlir::Block&, const Options&);
/// Runs the pass on the graph's body and then on those of its loops.
void run_pass(Pass pass, ir::GraphOp graph, const Options& options);

/// From the `traced` stage to the `optimized` one, and from that to the `fused` one.
void optimize(ir::GraphOp graph, const Options& options);
void make_kernels(ir::GraphOp graph, const Options& options);

}  // namespace jit::passes
