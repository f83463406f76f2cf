#include "runtime/cpu/matmul/packed.h"

#include "base/float_mode.h"
#include "runtime/backend.h"
#include "runtime/cpu/matmul/blocking.h"

namespace jit::runtime::cpu {

Packed::Packed(const Plan::Packing& packing, const Array& constant, const Routines& routines)
    : routines_(routines),
      rows_(packing.shape.end()[-2]),
      columns_(packing.shape.back()),
      depth_(packing.in_panels ? block_depth(rows_, routines) : rows_),
      block_bytes_(packing.in_panels
                       ? divide_up(columns_, routines.panel) * routines.panel_stride(depth_)
                       : rows_ * routines.row_stride(columns_)),
      batch_strides_(packing.shape.size() - 2) {
  const std::int64_t matrix_bytes = divide_up(rows_, depth_) * block_bytes_;
  std::int64_t bytes = matrix_bytes;
  for (std::size_t axis = batch_strides_.size(); axis-- > 0;) {
    batch_strides_[axis] = packing.strides[axis] == 0 ? 0 : bytes;
    bytes = checked_multiply(bytes, packing.shape[axis]);
  }
  memory_ = Array::allocate(backend_for(Device::cpu()), uint8, {bytes});

  const DefaultFloatMode mode;
  for (std::int64_t matrix = 0; matrix * matrix_bytes < bytes; ++matrix) {
    std::int64_t offset = packing.offset;
    std::int64_t rest = matrix;
    for (std::size_t axis = batch_strides_.size(); axis-- > 0; rest /= packing.shape[axis])
      offset += rest % packing.shape[axis] * packing.strides[axis];
    const Source from{constant.data + offset * routines.element_bytes,
                      packing.strides.end()[-2] * routines.element_bytes,
                      packing.strides.back() * routines.element_bytes};
    std::byte* to = memory_.data + matrix * matrix_bytes;
    if (!packing.in_panels) {
      routines.pack_rows(to, from, rows_, columns_);
      continue;
    }
    for (std::int64_t row = 0; row < rows_; row += depth_, to += block_bytes_)
      routines.pack_panels(to, from.from(row, 0), std::min(depth_, rows_ - row), columns_);
  }
}

Source Packed::rows(std::int64_t offset) const {
  return {memory_.data + offset, routines_.row_stride(columns_), routines_.sum_bytes};
}

Panels Packed::panels(std::int64_t offset, std::int64_t row, std::int64_t column) const {
  const std::int64_t stride = routines_.panel_stride(std::min(depth_, rows_ - row));
  return {memory_.data + offset + row / depth_ * block_bytes_ + column / routines_.panel * stride,
          routines_.panel_bytes, stride};
}

}  // namespace jit::runtime::cpu
