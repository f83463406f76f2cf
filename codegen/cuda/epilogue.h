#pragma once

#include <optional>

#include "codegen/buffers.h"
#include "codegen/lowering.h"

namespace jit::codegen::cuda {

/// The epilogue of cuBLASLt's that computes just what `kernel` does with the product, if there is
/// one. Its GELU is never one: that is the tanh form, and 5e-6 away even from that.
std::optional<Matmul<Size>::SimpleEpilogue> match_epilogue(ir::KernelOp kernel,
                                                           const Matmul<Size>& matmul,
                                                           Buffers& buffers,
                                                           const Lowering& lowering);

}  // namespace jit::codegen::cuda
