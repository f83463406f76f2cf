// The views that add, drop, reorder and cut axes.

#include <algorithm>

#include "frontends/cpp/axes.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {

using namespace detail;

namespace {

// An empty or broadcast axis can be far longer than a vector of handles.
constexpr std::int64_t kMaxParts = 1 << 24;

/// Axis k of the result is axis `order[k]` of `x`. The axes that are left out have size 1.
Tensor rearranged(const Tensor& x, const Sizes& shape, const AxisList& order) {
  Sizes indices(shape.size(), 0);
  Sizes result;
  for (const std::int64_t axis : order) {
    indices[axis] = Size::index(static_cast<int>(result.size()));
    result.push_back(shape[axis]);
  }
  return view(x, indices, result, op_line());
}

std::vector<Tensor> handles(std::int64_t count) {
  if (count > kMaxParts) fail("{} parts are too many; the limit is {}", count, kMaxParts);
  return std::vector<Tensor>(count);
}

/// The `length` elements from `first` on, which are known to exist.
Tensor part(const Tensor& x, Sizes shape, int axis, const Size& first, const Size& length) {
  Sizes indices = identity_map(shape.size());
  indices[axis] = indices[axis] + first;
  shape[axis] = length;
  return view(x, indices, shape, op_line());
}

std::vector<Tensor> split_evenly(const Tensor& x, const Sizes& shape, int axis,
                                 std::int64_t count) {
  if (count < 1) fail("the number of parts must be positive, got {}", count);
  const Size length = floor_div(shape[axis], count);
  if (!assumptions().require_even(shape[axis], length * count, op_line()))
    fail("axis {} of shape {} does not divide into {} equal parts", axis, describe(shape), count);
  std::vector<Tensor> parts = handles(count);
  for (std::int64_t i = 0; i < count; ++i) parts[i] = part(x, shape, axis, length * i, length);
  return parts;
}

}  // namespace

Tensor permute_dims(const Operand& x, const Axes& axes) {
  return as_op("permute_dims", x, [&](const Tensor& source, const Sizes& shape) {
    const AxisList order = axes_in(listed(axes), shape);
    if (order.size() != shape.size())
      fail("{} does not name each axis of shape {}", spell(order), describe(shape));
    return rearranged(source, shape, order);
  });
}

Tensor matrix_transpose(const Operand& x) {
  return as_op("matrix_transpose", x, [&](const Tensor& source, const Sizes& shape) {
    if (shape.size() < 2) fail("needs at least 2 axes, got shape {}", describe(shape));
    return moveaxis(source, -1, -2);
  });
}

Tensor moveaxis(const Operand& x, const Axes& source, const Axes& destination) {
  return as_op("moveaxis", x, [&](const Tensor& tensor, const Sizes& shape) {
    const AxisList from = axes_in(listed(source), shape);
    const AxisList to = axes_in(listed(destination), shape);
    if (from.size() != to.size())
      fail("the axes {} and their destinations {} differ in number", spell(from), spell(to));
    AxisList order(shape.size());
    for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
    for (std::int64_t place = 0, axis = 0; place < std::ssize(shape); ++place) {
      if (contains(to, place)) continue;
      while (contains(from, axis)) ++axis;
      order[place] = axis++;
    }
    return rearranged(tensor, shape, order);
  });
}

Tensor expand_dims(const Operand& x, const Axes& axes) {
  return as_op("expand_dims", x, [&](const Tensor& source, const Sizes& shape) {
    const AxisList added = axes_in(listed(axes), shape, listed(axes).size());
    Sizes indices;
    Sizes result(shape.size() + added.size(), 1);
    for (int axis = 0; axis < std::ssize(result); ++axis) {
      if (contains(added, axis)) continue;
      result[axis] = shape[indices.size()];
      indices.push_back(Size::index(axis));
    }
    return view(source, indices, result, op_line());
  });
}

Tensor squeeze(const Operand& x, const Axes& axes) {
  return as_op("squeeze", x, [&](const Tensor& source, const Sizes& shape) {
    const AxisList named = axes_in(axes, shape);
    AxisList kept;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (!contains(named, axis) ||
          !assumptions().decide(shape[axis] - 1, Relation::zero, op_line()))
        kept.push_back(axis);
      if (Access::list(axes) && contains(named, axis) && contains(kept, axis))
        fail("axis {} of shape {} does not have size 1", axis, describe(shape));
    }
    return rearranged(source, shape, kept);
  });
}

Tensor flip(const Operand& x, const Axes& axes) {
  return as_op("flip", x, [&](const Tensor& source, const Sizes& shape) {
    Sizes indices = identity_map(shape.size());
    for (const std::int64_t axis : axes_in(axes, shape))
      indices[axis] = shape[axis] - 1 - indices[axis];
    return view(source, indices, shape, op_line());
  });
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors, SourceLine where) {
  return as_op("broadcast_arrays", where, [&] {
    Sizes shape;
    for (const Tensor& tensor : tensors) {
      const Sizes before = shape;
      if (!broadcast_with(assumptions(), shape, shape_of(tensor), where))
        fail("shapes {} and {} do not broadcast", describe(before), describe(shape_of(tensor)));
    }
    std::vector<Tensor> results(tensors.size());
    std::ranges::transform(tensors, results.begin(), [&](const Tensor& tensor) {
      return broadcast_to(tensor, dims_of(shape));
    });
    return results;
  });
}

std::vector<Tensor> unstack(const Operand& x, Axis axis) {
  return as_op("unstack", x, [&](const Tensor& source, const Sizes& shape) {
    const int along = axis_in(axis, shape);
    const std::int64_t count = dim_of(shape[along], op_line()).value();
    Sizes rest = shape_of(source);
    rest.erase(rest.begin() + along);
    std::vector<Tensor> parts = handles(count);
    for (std::int64_t i = 0; i < count; ++i) {
      Sizes indices = identity_map(rest.size());
      indices.insert(indices.begin() + along, i);
      parts[i] = view(source, indices, rest, op_line());
    }
    return parts;
  });
}

std::vector<Tensor> split(const Operand& x, const Dims& count_or_cuts, Axis axis) {
  return as_op("split", x, [&](const Tensor& source, const Sizes& shape) {
    const int along = axis_in(axis, shape);
    const Shape& cuts = count_or_cuts.values;
    if (!count_or_cuts.is_list) return split_evenly(source, shape, along, cuts[0].value());
    std::vector<Tensor> parts;
    std::optional<Dim> start;
    for (const Dim& cut : cuts) {
      parts.push_back(slice(source, along, {start, cut}, op_line()));
      start = cut;
    }
    parts.push_back(slice(source, along, {start}, op_line()));
    return parts;
  });
}

}  // namespace jit
