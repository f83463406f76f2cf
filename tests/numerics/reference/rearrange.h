#pragma once

#include <utility>
#include <vector>

#include "numerics/reference/array.h"

// The ops that only move elements. Here and in the other headers, axes count from 0.

namespace jit::test {

using AxisList = std::vector<int>;
/// For each axis, how many elements go before and after it.
using Widths = std::vector<std::pair<std::int64_t, std::int64_t>>;

Array reshaped(const Array& x, const Ints& shape);
/// Axis k of the result is axis `order[k]` of `x`.
Array permuted(const Array& x, const AxisList& order);
Array flipped(const Array& x, const AxisList& axes);
Array padded(const Array& x, const Widths& widths, Real fill);
/// These two promote their operands.
Array concatenated(const Arrays& parts, int axis);
Array stacked(Arrays parts, int axis);
/// The positions from `start` up to `stop` on one axis, as far as it has them.
Array section(const Array& x, int axis, std::int64_t start, std::int64_t stop);

/// For each position on the other axes, the elements along `axes`; both in row-major order.
std::vector<Reals> lines_of(const Array& x, const AxisList& axes);
/// Puts the last axis of `x` at `axis`, with its tolerances.
Expected last_axis_moved(const Expected& x, int axis);
/// `shape` without `axes`, or with 1 in their places.
Ints without(const Ints& shape, const AxisList& axes, bool keepdims = false);

}  // namespace jit::test
