#pragma once

namespace llvm {
class LLVMContext;
}

namespace jit::codegen::cpu {

/// Has the back end leave out passes that take a fifth of its time and make kernels no faster:
/// their addresses are already a line's start plus a column. The routines of a matmul do gain from
/// them.
void skip_needless_passes(llvm::LLVMContext& context);

}  // namespace jit::codegen::cpu
