#include "frontends/cpp/resampling.h"

#include "frontends/cpp/op.h"

namespace jit::detail {
namespace {

Tensor along(int axis, const Tensor& vector, const Sizes& shape) {
  return view(vector, {Size::index(axis)}, shape, op_line());
}

Tensor clamped(const Tensor& places, const Tensor& x, int axis) {
  return minimum(maximum(places, 0), dim_of(shape_of(x)[axis] - 1, op_line()));
}

}  // namespace

Tensor sample_at(const Tensor& x, int axis, const Tensor& positions) {
  Trace& trace = *Trace::current();
  Sizes shape = shape_of(x);
  shape[axis] = shape_of(positions).at(0);
  sizes_of(dims_of(shape));  // fails if it overflows
  Sizes indices = identity_map(shape.size());
  indices[axis] = 0;
  const Tensor inside = along(axis, clamped(positions.astype(int64), x, axis), shape);
  return Access::make(trace.gather(trace.lift(x), indices, axis, trace.lift(inside)));
}

Tensor sample_between(const Tensor& x, int axis, const Tensor& coordinates) {
  const Tensor inside = clamped(coordinates, x, axis);
  const Tensor whole = floor(inside);
  const Tensor low = sample_at(x, axis, whole);
  const Tensor high = sample_at(x, axis, whole.astype(int64) + 1);
  const Tensor share = along(axis, (inside - whole).astype(x.dtype()), shape_of(low));
  return (1 - share) * low + share * high;
}

}  // namespace jit::detail
