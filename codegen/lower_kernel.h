#pragma once

#include "codegen/buffers.h"
#include "codegen/kernel.h"
#include "codegen/lowering.h"

namespace jit::codegen {

struct LoweredKernel {
  /// Its name is not yet unique. A matmul that has no epilogue has none.
  std::optional<NamedKernel> named;
  /// All but which kernel it launches.
  Plan::Launch launch;
};

/// Splits a kernel op into code that names no tensor or size, and the launch that supplies them.
LoweredKernel lower_kernel(ir::KernelOp op, Buffers& buffers, const Lowering& lowering);

}  // namespace jit::codegen
