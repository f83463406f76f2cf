#pragma once

#include "codegen/cpu/matmul/registers.h"
#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {

/// Lists the routines that the Plan's matmuls may call, whatever its symbols are bound to, and the
/// constants to pack ahead.
void plan_matmuls(Plan& plan, const Registers& registers);

}  // namespace jit::codegen::cpu
