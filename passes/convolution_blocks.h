#pragma once

#include "ir/convolution.h"

namespace jit::passes {

/// What `conv` gives from `a` and `b`, by a loop over blocks of images and positions whose patches
/// take at most `bytes`. Only a block that is as small as can be takes more. Null if the whole
/// convolution is one such block.
mlir::Value convolve_in_blocks(mlir::OpBuilder& builder, mlir::Location location,
                               const ir::Convolution& conv, mlir::Value a, mlir::Value b,
                               std::int64_t bytes);

}  // namespace jit::passes
