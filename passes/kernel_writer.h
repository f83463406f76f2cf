#pragma once

#include "passes/fusion_planner.h"

namespace jit::passes {

/// For each tensor that a kernel has stored, that kernel's result.
using Stored = llvm::DenseMap<mlir::Value, mlir::Value>;

/// Creates the group's kernel op, and adds its results to `stored`.
void write_kernel(mlir::OpBuilder builder, const Group& group, const Options& options,
                  Stored& stored);

}  // namespace jit::passes
