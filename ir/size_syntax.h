#pragma once

#include "ir/dialect.h"

namespace jit::ir {

/// `2 * s0 + (s1 floordiv 4) - 1`
mlir::ParseResult parse_size(mlir::AsmParser& parser, Size& size);
/// `[4, s0]`
mlir::ParseResult parse_sizes(mlir::AsmParser& parser, Sizes& sizes);
/// `f32`
mlir::ParseResult parse_dtype(mlir::AsmParser& parser, DType& dtype);
/// `f32[4, s0]`
mlir::ParseResult parse_type(mlir::AsmParser& parser, TensorType& type);

std::string to_string(TensorType type);

}  // namespace jit::ir
