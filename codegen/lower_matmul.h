#pragma once

#include "codegen/buffers.h"

namespace jit::codegen {

/// Describes the product by strides, with as few batch axes as they allow. It goes straight into a
/// result of its kernel if one is of its size, for the epilogue to write over; else to a temporary.
Matmul<Size> lower_matmul(ir::ProductOp op, Buffers& buffers);
Matmul<Size> lower_matmul(ir::ConvOp op, Buffers& buffers);

Size flops_of(const Matmul<Size>& matmul);
/// Of its operands.
Size bytes_of(const Matmul<Size>& matmul);

}  // namespace jit::codegen
