#pragma once

#include <string>

#include "ir/dialect.h"
#include "runtime/plan/plan.h"

// What reports and the scheduling of threads know of a kernel.

namespace jit::codegen {

/// Its first few ops, as in "add_exp_sum_".
std::string name_of(ir::KernelOp op);

/// Fills in the launch's ops, flops and bytes: the least that must cross the memory bus, which is
/// each element that is used, once.
void summarize(ir::KernelOp op, Plan::Launch& launch);

}  // namespace jit::codegen
