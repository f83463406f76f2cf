#include "numerics/reference/array.h"

#include <numeric>
#include <utility>

namespace jit::test {
namespace {

/// A random graph may try to broadcast two long axes with each other.
constexpr std::int64_t kMostElements = 1 << 20;

}  // namespace

Real Array::at(const Ints& position) const {
  std::int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) offset = offset * shape[axis] + position.at(axis);
  return values.at(offset);
}

std::int64_t size_of(const Ints& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

void for_each_position(const Ints& shape, const std::function<void(const Ints&)>& visit) {
  Ints position(shape.size());
  for (std::int64_t left = size_of(shape); left > 0; --left) {
    visit(position);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++position[axis] < shape[axis]) break;
      position[axis] = 0;
    }
  }
}

Array tabulate(DType dtype, const Ints& shape, const std::function<Real(const Ints&)>& value_at) {
  if (size_of(shape) > kMostElements) throw Refused("the array is too large for the reference");
  Array result{dtype, shape};
  result.values.reserve(size_of(shape));
  for_each_position(shape, [&](const Ints& at) { result.values.push_back(value_at(at)); });
  return result;
}

Array vector_of(DType dtype, Reals values) {
  const auto size = static_cast<std::int64_t>(values.size());
  return {dtype, {size}, std::move(values)};
}

Array scalar_of(DType dtype, Real value) { return {dtype, {}, {value}}; }

Array number_of(DType dtype, Real value) {
  const DType widest = is_float(dtype) ? float64 : dtype == bool_ ? bool_ : int64;
  return {widest, {}, {cast(value, dtype, widest)}, true};
}

Array cast(const Array& x, DType dtype) {
  Array result{dtype, x.shape, x.values};
  for (Real& value : result.values) value = cast(value, x.dtype, dtype);
  return result;
}

Array firm(const Array& x) { return cast(x, x.weak && is_float(x.dtype) ? float32 : x.dtype); }

Ints broadcast(const Ints& a, const Ints& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Ints result = a;
  auto size = result.rbegin();
  for (auto other = b.rbegin(); other != b.rend(); ++other, ++size) {
    if (*size == 1) *size = *other;
    if (*other != 1 && *other != *size) throw Refused("the shapes do not broadcast");
  }
  return result;
}

Array broadcast(const Array& x, const Ints& shape) {
  if (x.shape == shape) return x;
  if (broadcast(x.shape, shape) != shape) throw Refused("broadcasting cannot shrink an axis");
  const std::size_t added = shape.size() - x.shape.size();
  Ints source(x.shape.size());
  return tabulate(x.dtype, shape, [&](const Ints& at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      source[axis] = x.shape[axis] == 1 ? 0 : at[added + axis];
    }
    return x.at(source);
  });
}

}  // namespace jit::test
