#pragma once

#include "passes/passes.h"

namespace jit::passes {

/// Where a broadcast would read a tensor across its grain many times over, has it read a transposed
/// copy instead. The weights of a depthwise convolution are such, once the channels are last.
void pack_broadcasts(mlir::Block& body, const Options& options);
/// The flag on the view that makes the copy, which fusion does not look through.
inline constexpr llvm::StringLiteral kPacked = "packed";

}  // namespace jit::passes
