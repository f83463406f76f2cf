#pragma once

#include "ir/dialect.h"

// The text form that most ops share: `jit.pad %x, %fill before [1] : f32[2], f32[4] -> f32[4]`.

namespace jit::ir {

void print_plain(mlir::OpAsmPrinter& printer, mlir::Operation* op);
mlir::ParseResult parse_plain(mlir::OpAsmParser& parser, mlir::OperationState& state);

/// `f32[2], i64[]`
void print_types(mlir::OpAsmPrinter& printer, mlir::ValueRange values);
mlir::ParseResult parse_types(mlir::OpAsmParser& parser, llvm::SmallVectorImpl<mlir::Type>& types);

}  // namespace jit::ir
