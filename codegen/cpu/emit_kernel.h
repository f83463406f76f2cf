#pragma once

#include "codegen/cpu/machine.h"
#include "codegen/kernel.h"

namespace llvm {
class Module;
}

namespace jit::codegen::cpu {

/// Adds the kernel as a function of type CpuKernel, and returns its granule. A range starts and
/// ends at multiples of that, or at the very end; only an epilogue takes any range. The IR is
/// vectorised and hoisted as written: no middle end runs on it, which is most of why compiling
/// takes milliseconds.
int emit_kernel(const NamedKernel& named, const Machine& machine, llvm::Module& module);

}  // namespace jit::codegen::cpu
