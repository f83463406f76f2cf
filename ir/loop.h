#pragma once

#include "ir/dialect.h"

namespace jit::ir {

/// The flag on a loop that a pass has made, whose passes are the parts of one op.
inline constexpr llvm::StringLiteral kInternal = "internal";

/// Whether it is a collective, or a loop with one inside.
bool has_collective(mlir::Operation* op);

/// The values of a loop's body that the chosen results come from, in one pass or by way of a carry.
/// The search leaves out, and does not look behind, what `counts` refuses.
llvm::DenseSet<mlir::Value> sources_in(LoopOp loop, llvm::function_ref<bool(unsigned)> is_chosen,
                                       llvm::function_ref<bool(mlir::Value)> counts);

}  // namespace jit::ir
