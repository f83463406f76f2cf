#pragma once

#include <bit>
#include <deque>
#include <vector>

#include "runtime/cpu/image.h"
#include "runtime/cpu/parts.h"
#include "runtime/plan/routines.h"

namespace jit::runtime::cpu {

/// The longest stretch of k that a tile sums in registers.
inline constexpr std::int64_t kMostDepth = 512;

/// A matrix that is read. Strides are in bytes.
struct Source {
  Source from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Source transposed() const { return {data, column_stride, row_stride}; }
  /// The first rows and columns.
  Run run(std::int64_t rows, std::int64_t columns) const {
    Run run{.length = columns};
    for (std::int64_t row = 0; row < kMostTileRows; ++row)
      run.rows[row] = data + std::min(row, rows - 1) * row_stride;
    return run;
  }
  /// For tiles to fetch the first rows.
  Lookahead::Lines trickle(std::int64_t rows) const {
    return {data, row_stride, rows, column_stride};
  }

  const std::byte* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// A block of b, as sums, in the form that tiles read.
struct Panels {
  const std::byte* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t panel_stride = 0;
};

struct Tile {
  TileRoutine run;
  std::int64_t rows;
  std::int64_t columns;
};

/// A Plan's matmul routines for one dtype.
class Routines {
 public:
  Routines(const Plan& plan, const std::deque<Image>& images, DType dtype);

  /// The cheapest tile that is at least this large. Asking for too many rows gives the most.
  const Tile& tile_for(std::int64_t rows, std::int64_t columns) const;

  /// Panels are a cache line more than their rows apart, so that they use different cache sets.
  std::int64_t panel_stride(std::int64_t rows) const;
  Panels pack_panels(std::byte* to, Source from, std::int64_t rows, std::int64_t columns) const;
  /// The same holds for rows.
  std::int64_t row_stride(std::int64_t columns) const;
  Source pack_rows(std::byte* to, Source from, std::int64_t rows, std::int64_t columns) const;

  /// A panel is a power of two wide, and tiny products would notice a division.
  std::int64_t whole_panels(std::int64_t columns) const {
    return columns >> std::countr_zero<std::uint64_t>(panel);
  }
  std::int64_t padded(std::int64_t columns) const { return (columns + panel - 1) & -panel; }

  DType dtype;
  std::int64_t element_bytes;
  std::int64_t sum_bytes;
  std::int64_t panel_bytes;
  /// In columns.
  std::int64_t panel;
  RowRoutine dots = nullptr;
  RowRoutine single_dot = nullptr;
  RowRoutine axpys = nullptr;
  StoreRoutine store = nullptr;

 private:
  void pack(std::byte* to, std::int64_t to_stride, std::int64_t to_panel_stride, Source from,
            std::int64_t rows, std::int64_t columns) const;

  PackRoutine copy_ = nullptr;
  PackRoutine gather_ = nullptr;
  std::vector<Tile> tiles_;  // the smallest first
};

}  // namespace jit::runtime::cpu
