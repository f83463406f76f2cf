#pragma once

#include "ir/dialect.h"

namespace jit::passes {

/// Moves the kernels whose results can be kept between calls out of a fused graph and its loops,
/// into a graph of their own. That takes the captured tensors, and yields what the first graph now
/// takes as further ones. It is null if there are no such kernels.
mlir::OwningOpRef<ir::GraphOp> split_off_setup(ir::GraphOp graph);

}  // namespace jit::passes
