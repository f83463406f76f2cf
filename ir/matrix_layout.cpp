#include "ir/matrix_layout.h"

namespace jit::ir {

MatrixLayout::MatrixLayout(const Affine& offset, const Sizes& loops, std::size_t row_loop,
                           std::size_t column_loop)
    : start(offset.offset),
      rows(loops[row_loop]),
      columns(loops[column_loop]),
      row_stride(rows == 1 ? 1 : offset.strides[row_loop]),
      column_stride(offset.strides[column_loop]) {
  if (columns == 1) column_stride = row_stride == 1 ? rows : 1;
  if (rows == 1 && column_stride == 1) row_stride = columns;
  for (std::size_t loop = 0; loop + 3 < loops.size(); ++loop) {
    if (loops[loop] == 1) continue;
    batch.push_back(loops[loop]);
    batch_strides.push_back(offset.strides[loop]);
  }
}

bool MatrixLayout::suits_blas() const {
  for (std::size_t axis = 0; axis < batch.size(); ++axis) {
    if (!batch_strides[axis].is_nonnegative()) return false;
    if (axis > 0 && batch_strides[axis - 1] != batch_strides[axis] * batch[axis]) return false;
  }
  return (column_stride == 1 && (row_stride - columns).is_nonnegative()) ||
         (row_stride == 1 && (column_stride - rows).is_nonnegative());
}

}  // namespace jit::ir
