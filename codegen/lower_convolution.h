#pragma once

#include "codegen/buffers.h"

namespace jit::codegen {

/// Describes a convolution for the CPU, as a matmul in which one matrix is the images' patches. The
/// result goes to the buffer `c`.
Matmul<Size> lower_convolution(ir::ConvOp op, const Buffers& buffers, int c);

}  // namespace jit::codegen
