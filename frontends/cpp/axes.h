#pragma once

#include <optional>
#include <string>
#include <vector>

#include <jit/axes.h>

#include "base/size.h"

// Turns the axes that a user names into positions. Each function fails if there is no such axis.

namespace jit::detail {

using AxisList = std::vector<std::int64_t>;

/// `added` is how many more axes than `shape` the positions count.
int axis_in(Axis axis, const Sizes& shape, std::size_t added = 0);
/// It may be left out if there is only one.
int axis_in(std::optional<Axis> axis, const Sizes& shape);

/// In the user's order, and all if none are named. Also fails on one that is named twice.
AxisList axes_in(const Axes& axes, const Sizes& shape, std::size_t added = 0);
AxisList sorted_axes_in(const Axes& axes, const Sizes& shape);

/// For where "all" makes no sense, so that `{}` is the empty list that it looks like.
std::vector<Axis> listed(const Axes& axes);

bool contains(const AxisList& axes, std::int64_t axis);
/// "[0, 2]"
std::string spell(const AxisList& axes);

}  // namespace jit::detail
