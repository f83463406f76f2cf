#pragma once

#include "ir/index_map.h"

namespace jit::ir {

/// How an operand of a matmul lies in memory.
struct MatrixLayout {
  /// `offset` is in terms of the `loops` [batch..., m, n, k], of which the operand's own are
  /// `row_loop` and `column_loop`. An axis of length 1 gets a stride that suits BLAS, if one does.
  MatrixLayout(const Affine& offset, const Sizes& loops, std::size_t row_loop,
               std::size_t column_loop);

  /// Whether one stride is 1, the other does not make rows or columns overlap, and a single stride
  /// crosses the whole batch.
  bool suits_blas() const;

  Size start;
  Size rows;
  Size columns;
  Size row_stride;
  Size column_stride;
  /// Without the axes of length 1.
  Sizes batch;
  Sizes batch_strides;
};

}  // namespace jit::ir
