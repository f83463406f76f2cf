#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/dtypes.h"

// Moving a block of several axes between two strided places.

namespace jit::runtime::cpu {

struct Block {
  /// Strides are in bytes.
  struct Axis {
    std::int64_t count;
    std::int64_t to;
    std::int64_t from;
  };

  std::byte* to;
  const std::byte* from;
  /// None is empty.
  std::array<Axis, 8> axes;
};

void copy_block(const Block& block, std::int64_t element_bytes);
/// Reads nothing.
void clear_block(const Block& block, std::int64_t element_bytes);
/// For f32 and f64. Places in `to` may coincide, and the order then depends on the axes alone.
void add_block(const Block& block, DType dtype);

}  // namespace jit::runtime::cpu
