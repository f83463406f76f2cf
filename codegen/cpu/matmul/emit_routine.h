#pragma once

#include "codegen/cpu/matmul/registers.h"
#include "runtime/plan/plan.h"

namespace llvm {
class Module;
}

namespace jit::codegen::cpu {

/// Adds a function of the type that runtime/plan/routines.h gives this kind of routine.
void emit_routine(const Plan::Routine& routine, const Machine& machine, const Registers& registers,
                  llvm::Module& module);

}  // namespace jit::codegen::cpu
