#pragma once

#include "runtime/array.h"
#include "runtime/cpu/matmul/routines.h"

namespace jit::runtime::cpu {

/// An entry of a Plan's prepare list, carried out: a constant operand as the tiles want it.
class Packed {
 public:
  Packed(const Plan::Packing& packing, const Array& constant, const Routines& routines);

  /// In bytes, from one matrix to the next.
  std::int64_t batch_stride(std::size_t axis) const { return batch_strides_[axis]; }

  /// For a: the matrix at `offset`.
  Source rows(std::int64_t offset) const;
  /// For b: its block from this row and column. The row is a multiple of `block_depth(k)`.
  Panels panels(std::int64_t offset, std::int64_t row, std::int64_t column) const;

 private:
  const Routines& routines_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t block_bytes_;
  Extents batch_strides_;
  Array memory_;
};

}  // namespace jit::runtime::cpu
