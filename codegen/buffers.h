#pragma once

#include "ir/dialect.h"
#include "ir/index_map.h"
#include "runtime/plan/plan.h"

namespace jit::codegen {

/// A Plan under construction, and which of its buffers holds each tensor.
struct Buffers {
  Plan::Buffer& of(mlir::Value tensor) { return plan.buffers[ids.at(tensor)]; }

  /// Where in the tensor's memory the element at `indices` is.
  Size offset(mlir::Value tensor, const Sizes& indices) {
    return ir::offset_of(indices, strides(tensor));
  }
  Sizes strides(mlir::Value tensor) {
    return of(tensor).strides.empty() ? dense_strides(of(tensor).shape) : of(tensor).strides;
  }

  int add(DType dtype, const Sizes& shape) {
    plan.buffers.emplace_back(dtype, shape);
    return static_cast<int>(plan.buffers.size()) - 1;
  }

  Plan plan;
  llvm::DenseMap<mlir::Value, int> ids;
};

}  // namespace jit::codegen
