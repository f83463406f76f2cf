#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/plan/plan.h"

// What the CPU's matmul routines promise, for the generator that writes them and the driver that
// calls them. Strides are in bytes, and no count is 0. A "sum" has the dtype that products are
// accumulated in. A "panel" is Plan::panel_bytes of sums side by side: the width of the main tile.
// Exported programs hold such routines, so a change of what they take needs a new Routine::Kind.

namespace jit {

constexpr DType sum_dtype(DType dtype) { return is_half(dtype) ? float32 : dtype; }

inline constexpr std::int64_t kCacheLine = 64;

/// Memory that is needed next, for a row of tiles to fetch. It is never read, so it may lie
/// anywhere.
struct Lookahead {
  struct Lines {
    const std::byte* data = nullptr;
    std::int64_t stride = 0;
    std::int64_t count = 0;
    std::int64_t bytes = 0;
  };

  /// Each of the first tiles walks along one line as it multiplies, by `bytes` for each k.
  Lines trickle{};
  /// Before it starts, each tile takes the next `bytes` of all these. That holds it up.
  Lines burst{};
};

inline constexpr int kMostTileRows = 6;

/// A stretch of k in a strip of a. Its last row is repeated to fill the list.
struct Run {
  std::array<const std::byte*, kMostTileRows> rows{};
  std::int64_t length = 0;
};

/// Sets or adds to `count` tiles of c, side by side, `a[rows, k] * b[k, :]`. All are sums. `rows`
/// may be fewer than the tile has. Each panel of b is contiguous across, and the next one is
/// `b_panel_stride` further on; `b_step` is positive.
using TileRoutine = void (*)(std::byte* c, std::int64_t c_stride, const Run* a, std::int64_t runs,
                             std::int64_t a_step, const std::byte* b, std::int64_t b_step,
                             std::int64_t b_panel_stride, std::int64_t rows, std::int64_t count,
                             std::int64_t adds, const Lookahead* next);

/// Adds `a[k] * b[k, count]` to c. Those two are contiguous sums, and b is lines of elements. For a
/// `dot` routine the lines are its columns, and for an `axpy` routine its rows.
using RowRoutine = void (*)(std::byte* c, const std::byte* a, const std::byte* b,
                            std::int64_t b_stride, std::int64_t k, std::int64_t count);

/// Widens `lines` of `length` elements into panels, and fills the last panel up with values that
/// mean nothing.
using PackRoutine = void (*)(std::byte* to, std::int64_t to_stride, std::int64_t to_panel_stride,
                             const std::byte* from, std::int64_t from_stride,
                             std::int64_t from_step, std::int64_t lines, std::int64_t length);

/// Rounds contiguous lines of sums to elements. It reads on to the end of the last panel.
using StoreRoutine = void (*)(std::byte* to, std::int64_t to_stride, const std::byte* from,
                              std::int64_t from_stride, std::int64_t lines, std::int64_t length);

/// Whether gathered patches have neighbouring positions side by side, and not neighbouring taps.
template <class Number>
bool gathers_by_position(const Patches<Number>& patches) {
  return patches.role != Patches<Number>::Role::b && !patches.is_channels_last &&
         patches.axes.back().stride == 1;
}

/// A matmul whose k is shorter is never split along it.
inline constexpr std::int64_t kShortestSplitSum = 2048;

}  // namespace jit
