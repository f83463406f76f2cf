#pragma once

#include <optional>

#include "ir/dialect.h"

namespace jit::ir {

/// Ops, and after fusion kernels, that run in turn on a few rows at a time, as one launch. They
/// are neighbours in their block. What they make of `rows` by `length` is read by no others, and
/// each of its rows only for that same row. Only the matmuls that read it may sum over rows.
struct Band {
  int number;
  Size rows;
  Size length;
};

std::optional<Band> band_of(mlir::Operation* op);
/// -1 outside any band.
int band_number(mlir::Operation* op);
void set_band(mlir::Operation* op, const Band& band);

/// `band 0 of [rows, length]`, or nothing.
void print_band(mlir::OpAsmPrinter& printer, mlir::Operation* op);
mlir::ParseResult parse_band(mlir::OpAsmParser& parser, mlir::OperationState& state);

}  // namespace jit::ir
