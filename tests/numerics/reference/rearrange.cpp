#include "numerics/reference/rearrange.h"

#include <algorithm>
#include <numeric>

#include "numerics/reference/promotion.h"

namespace jit::test {
namespace {

bool has(const AxisList& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

}  // namespace

Array reshaped(const Array& x, const Ints& shape) {
  if (size_of(shape) != size_of(x.shape)) throw Refused("the number of elements differs");
  return {x.dtype, shape, x.values};
}

Array permuted(const Array& x, const AxisList& order) {
  Ints shape;
  for (const int axis : order) shape.push_back(x.shape.at(axis));
  Ints source(x.rank());
  return tabulate(x.dtype, shape, [&](const Ints& at) {
    for (int k = 0; k < x.rank(); ++k) source[order[k]] = at[k];
    return x.at(source);
  });
}

Array flipped(const Array& x, const AxisList& axes) {
  return tabulate(x.dtype, x.shape, [&](Ints at) {
    for (const int axis : axes) at[axis] = x.shape[axis] - 1 - at[axis];
    return x.at(at);
  });
}

Array padded(const Array& x, const Widths& widths, Real fill) {
  Ints shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] += widths[axis].first + widths[axis].second;
  }
  return tabulate(x.dtype, shape, [&](Ints at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      at[axis] -= widths[axis].first;
      if (at[axis] < 0 || at[axis] >= x.shape[axis]) return fill;
    }
    return x.at(at);
  });
}

Array concatenated(const Arrays& parts, int axis) {
  const DType dtype = promoted(parts);
  Ints shape = parts[0].shape;
  shape.at(axis) = 0;
  for (const Array& part : parts) {
    if (part.rank() != std::ssize(shape) || without(part.shape, {axis}) != without(shape, {axis})) {
      throw Refused("the other axes differ");
    }
    shape[axis] += part.shape[axis];
  }
  return tabulate(dtype, shape, [&](Ints at) {
    auto part = parts.begin();
    for (; at[axis] >= part->shape[axis]; ++part) at[axis] -= part->shape[axis];
    return cast(part->at(at), part->dtype, dtype);
  });
}

Array stacked(Arrays parts, int axis) {
  for (Array& part : parts) {
    if (part.rank() < axis) throw Refused("too few axes");
    part.shape.insert(part.shape.begin() + axis, 1);
  }
  return concatenated(parts, axis);
}

Array section(const Array& x, int axis, std::int64_t start, std::int64_t stop) {
  Ints shape = x.shape;
  shape[axis] = std::max<std::int64_t>(std::min(stop, x.shape[axis]) - start, 0);
  return tabulate(x.dtype, shape, [&](Ints at) {
    at[axis] += start;
    return x.at(at);
  });
}

std::vector<Reals> lines_of(const Array& x, const AxisList& axes) {
  AxisList order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(has(axes, axis), axis); });
  const Reals values = permuted(x, order).values;

  std::vector<Reals> lines(size_of(without(x.shape, axes)));
  auto next = values.begin();
  for (Reals& line : lines) {
    line.assign(next, next + std::ssize(values) / std::ssize(lines));
    next += std::ssize(line);
  }
  return lines;
}

Expected last_axis_moved(const Expected& x, int axis) {
  AxisList order(x.truth.rank() - 1);
  std::iota(order.begin(), order.end(), 0);
  order.insert(order.begin() + axis, x.truth.rank() - 1);
  Expected moved{permuted(x.truth, order), {}, x.may_cancel};
  if (x.tolerances.empty()) return moved;
  moved.tolerances = permuted({float64, x.truth.shape, x.tolerances}, order).values;
  return moved;
}

Ints without(const Ints& shape, const AxisList& axes, bool keepdims) {
  Ints rest;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!has(axes, axis)) {
      rest.push_back(shape[axis]);
    } else if (keepdims) {
      rest.push_back(1);
    }
  }
  return rest;
}

}  // namespace jit::test
