#pragma once

#include <vector>

#include "codegen/kernel.h"
#include "codegen/lowering.h"
#include "ir/dialect.h"
#include "runtime/plan/plan.h"

namespace jit::codegen {

/// A Plan that lacks only its code, and the distinct kernels that its launches number.
struct Outline {
  Plan plan;
  std::vector<NamedKernel> kernels;
};

/// Launches follow the order of the kernel ops, and leave out those that never have any work.
bool is_launched(ir::KernelOp op);

/// The graph must be fused.
Outline build_plan(ir::GraphOp graph, const Lowering& lowering);

}  // namespace jit::codegen
