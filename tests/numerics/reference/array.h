#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "numerics/reference/number.h"

namespace jit::test {

/// Sizes, strides, or the position of one element.
using Ints = std::vector<std::int64_t>;
using Reals = std::vector<Real>;

/// The reference's tensor: values in row-major order.
struct Array {
  DType dtype = float32;
  Ints shape{};
  Reals values{};
  /// A host number, which takes the dtype of what it meets.
  bool weak = false;

  int rank() const { return static_cast<int>(shape.size()); }
  Real at(const Ints& position) const;
};
using Arrays = std::vector<Array>;

/// What a result must be. With no tolerances, it must be `truth` exactly.
struct Expected {
  /// Where a tolerance is not zero, the value is not yet rounded to the dtype.
  Array truth;
  /// The absolute error that each element may have. An infinite one allows even NaN.
  Reals tolerances{};
  /// A sum that cancels may miss 0 on either side. Other tiny results must have the true sign.
  bool may_cancel = false;
};

/// Thrown for operands that the library must refuse as well.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::int64_t size_of(const Ints& shape);

/// Calls `visit` on each position in row-major order.
void for_each_position(const Ints& shape, const std::function<void(const Ints&)>& visit);
Array tabulate(DType dtype, const Ints& shape, const std::function<Real(const Ints&)>& value_at);

/// One axis.
Array vector_of(DType dtype, Reals values);
/// No axes.
Array scalar_of(DType dtype, Real value);
/// A host number of the kind of `dtype`.
Array number_of(DType dtype, Real value);

Array cast(const Array& x, DType dtype);
/// A host number as it is seen from outside: as a tensor, and f32 if it is a float.
Array firm(const Array& x);
Ints broadcast(const Ints& a, const Ints& b);
Array broadcast(const Array& x, const Ints& shape);

template <class T>
std::vector<T> gather(const std::vector<T>& values, const std::vector<int>& positions) {
  std::vector<T> gathered;
  gathered.reserve(positions.size());
  for (const int position : positions) gathered.push_back(values[position]);
  return gathered;
}

}  // namespace jit::test
