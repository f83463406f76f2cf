#pragma once

#include "ir/dialect.h"

namespace jit::passes {

/// The part of `simplify` that goes by shapes: views of views, empty tensors, axes of length 1, and
/// composites. Gives a simpler value that equals the op's result, or none.
mlir::Value simplify_structure(mlir::Operation* op);

}  // namespace jit::passes
