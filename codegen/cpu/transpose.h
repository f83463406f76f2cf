#pragma once

#include "codegen/cpu/frame.h"

namespace jit::codegen::cpu {

/// Copies a matrix whose columns are contiguous into one whose rows are. Strides are in elements.
struct Transposition {
  std::int64_t element_bytes;
  llvm::Value* rows;
  llvm::Value* columns;
  llvm::Value* from;
  llvm::Value* column_stride;
  llvm::Value* to;
  std::int64_t row_stride;
  /// Known to divide both `rows` and `columns`.
  std::int64_t multiple;
};

/// Most of it moves through registers in small blocks, and the edges element by element.
void transpose(Frame& frame, const Transposition& matrix);

}  // namespace jit::codegen::cpu
