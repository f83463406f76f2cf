#pragma once

#include "codegen/kernel.h"
#include "codegen/lowering.h"
#include "ir/dialect.h"
#include "runtime/plan/plan.h"

namespace jit::codegen {

/// Which of a Plan's buffers holds each tensor.
using BufferIndex = llvm::DenseMap<mlir::Value, int>;

struct LoweredKernel {
  /// Its name is not yet unique.
  NamedKernel named;
  /// All but which kernel it launches.
  Plan::Launch launch;
};

/// Splits a kernel op into code that names no tensor or size, and the launch that supplies them.
LoweredKernel lower_kernel(ir::KernelOp op, const Plan& plan, const BufferIndex& buffers,
                           const Lowering& lowering);

}  // namespace jit::codegen
