#pragma once

#include "codegen/cpu/frame.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {

/// The arithmetic of one `reduce`, on scalars or on vectors. It has two levels: a block's elements
/// are combined in their own dtype, and the blocks are merged into a total. For a sum of f32 that
/// is an f64, so the error does not grow with the row's length.
class Accumulator {
 public:
  Accumulator(Frame& frame, const Instruction& reduce, int lanes, bool has_many_blocks);

  llvm::Value* identity() { return constant(dtype_); }
  llvm::Value* combine(llvm::Value* so_far, llvm::Value* x);
  /// Combines the lanes of a vector into a scalar.
  llvm::Value* across_lanes(llvm::Value* x);

  DType total_dtype() const { return total_dtype_; }
  llvm::Value* empty_total() { return constant(total_dtype_); }
  llvm::Value* merge(llvm::Value* total, llvm::Value* block);
  llvm::Value* result(llvm::Value* total);

 private:
  llvm::Value* constant(DType dtype);
  llvm::Value* extreme(llvm::Value* so_far, llvm::Value* x);

  llvm::IRBuilder<>& ir_;
  Vectors width_;
  Scalar identity_;
  Prim prim_;
  DType dtype_;
  DType total_dtype_;
};

}  // namespace jit::codegen::cpu
