#pragma once

#include "ir/dialect.h"

// What the verifiers share. All but `check` fail on a broken rule.

namespace jit::ir {

/// Runs checks that `fail`, and stops the exception short of MLIR's frames.
mlir::LogicalResult check(mlir::Operation* op, llvm::function_ref<void()> rules);

bool is_in_kernel(mlir::Operation* op);
/// The shape that the op's indices run over.
const Sizes& domain_of(mlir::Operation* op);

void check_symbols(mlir::Operation* op, const Sizes& sizes);
/// Sizes in terms of the symbols and the first `rank` indices.
void check_indices(mlir::Operation* op, const Sizes& sizes, std::size_t rank);
void check_type(mlir::Operation* op, mlir::Value value);
void check_result(mlir::Operation* op);
/// Ascending, and below `rank`.
void check_axes(llvm::ArrayRef<std::int64_t> axes, std::size_t rank);
/// `what` names the value in the error.
void check_is(std::string_view what, mlir::Value value, DType dtype, const Sizes& shape);
/// In a kernel the indices may be any expressions; outside, each is `start + step * dk + ...`.
void check_index_map(mlir::Operation* op, mlir::Value source, const Sizes& indices);

}  // namespace jit::ir
