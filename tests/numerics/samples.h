#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>
#include <vector>

#include "numerics/reference/array.h"

namespace jit::test {

/// Gives the same draws with every standard library, which the standard's distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % (high - low + 1));
  }
  Real uniform(Real low, Real high) { return low + (high - low) * bits() * 0x1p-64L; }
  bool one_in(int n) { return between(1, n) == 1; }

  template <class Range>
  auto pick(const Range& range) {
    return std::data(range)[between(0, std::ssize(range) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::int64_t i = std::ssize(items); i-- > 1;) std::swap(items[i], items[between(0, i)]);
  }

 private:
  std::mt19937_64 engine_;
};

/// For tests that compile much: one dtype of each sort, or all when the run is exhaustive.
std::vector<DType> dtypes_to_test();
/// Likewise, of the float dtypes.
std::vector<DType> float_dtypes_to_test();

/// The constants that simplifiers look for, and those that trip them: 0, -0, 1, -1, 2, NaN...
const Reals& notable_values(DType dtype);

/// Those, and the values at which ops change their behaviour: extremes, denormals, ties, widths.
const Reals& edge_values(DType dtype);

/// Mostly of a moderate size; sometimes an edge value or any bit pattern.
Real random_value(Random& random, DType dtype);

/// Small whole numbers, whose sums are exact in any order.
Real whole_value(Random& random, DType dtype);
/// Of a size that sums and products neither overflow nor underflow.
Real moderate_value(Random& random, DType dtype);

using Sampler = Real (*)(Random&, DType);
Array random_array(Random& random, DType dtype, const Ints& shape, Sampler sampler = whole_value);

/// `arity` arrays that broadcast to every combination of `values`.
Arrays combinations(DType dtype, const Reals& values, int arity);

/// The distinct values of `dtype` that `values` round or saturate to.
Reals distinct_in(DType dtype, const Reals& values);

}  // namespace jit::test
