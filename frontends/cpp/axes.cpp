#include "frontends/cpp/axes.h"

#include <algorithm>
#include <numeric>

#include "frontends/cpp/op.h"

namespace jit::detail {

int axis_in(Axis axis, const Sizes& shape, std::size_t added) {
  const auto rank = static_cast<std::int64_t>(shape.size() + added);
  if (axis.value < -rank || axis.value >= rank) {
    fail("axis {} is out of range for shape {}{}", axis.value, describe(shape),
         added > 0 ? fmt::format(" with {} more", added) : "");
  }
  return static_cast<int>((axis.value + rank) % rank);
}

int axis_in(std::optional<Axis> axis, const Sizes& shape) {
  if (!axis && shape.size() != 1) fail("needs an axis for shape {}", describe(shape));
  return axis_in(axis.value_or(0), shape);
}

AxisList axes_in(const Axes& axes, const Sizes& shape, std::size_t added) {
  const std::optional<std::vector<Axis>>& named = Access::list(axes);
  AxisList positions;
  if (!named) {
    positions.resize(shape.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  for (const Axis axis : *named) {
    const int position = axis_in(axis, shape, added);
    if (contains(positions, position))
      fail("axis {} is repeated, for shape {}", position, describe(shape));
    positions.push_back(position);
  }
  return positions;
}

AxisList sorted_axes_in(const Axes& axes, const Sizes& shape) {
  AxisList positions = axes_in(axes, shape);
  std::ranges::sort(positions);
  return positions;
}

std::vector<Axis> listed(const Axes& axes) {
  return Access::list(axes).value_or(std::vector<Axis>{});
}

bool contains(const AxisList& axes, std::int64_t axis) {
  return std::ranges::count(axes, axis) > 0;
}

std::string spell(const AxisList& axes) {
  std::string text;
  for (const std::int64_t axis : axes) text += (text.empty() ? "" : ", ") + std::to_string(axis);
  return "[" + text + "]";
}

}  // namespace jit::detail
