#pragma once

#include <span>
#include <vector>

#include "numerics/reference/array.h"

// Running error analysis. A formula written on these values gives its true result, and a bound on
// the error of computing it in floating point. So no tolerance is chosen by hand.

namespace jit::test {

/// A true value, and how far from it the computed one may be.
struct Bounded {
  Real value = 0;
  /// What it is computed in: f32 or f64.
  DType dtype = float32;
  /// Infinite where anything may happen, as when only some orders of a sum overflow.
  Real error = 0;

  /// A constant of the formula, rounded to the dtype.
  Bounded constant(Real x) const;
};
using Line = std::vector<Bounded>;

/// The f32 or f64 in which operands of `dtype` are computed.
DType working_dtype(DType dtype);
/// `values` as they are, with no error.
Line exact(const Reals& values, DType dtype);

// These are correctly rounded.
Bounded operator-(const Bounded& x);
Bounded operator+(const Bounded& a, const Bounded& b);
Bounded operator-(const Bounded& a, const Bounded& b);
Bounded operator*(const Bounded& a, const Bounded& b);
/// It may also be a product with the reciprocal.
Bounded operator/(const Bounded& a, const Bounded& b);

/// A monotonic maths function, which is good to 4 ulp.
Bounded through(Real (*function)(Real), const Bounded& x);

/// In any order. Whole numbers whose magnitudes fit the dtype add up exactly.
class Sum {
 public:
  /// Only a sum that starts from -0 can give it.
  explicit Sum(DType dtype, Real zero = 0) : dtype_(working_dtype(dtype)), value_(zero) {}

  void add(const Bounded& term);
  Bounded total() const;

 private:
  DType dtype_;
  Real value_;
  Real magnitude_ = 0;
  Real inherited_error_ = 0;
  std::int64_t count_ = 0;
  bool is_whole_ = true;
};

Bounded sum_of(std::span<const Bounded> terms, DType dtype);
/// In any order. Whole numbers whose product fits the dtype multiply exactly.
Bounded product_of(const Reals& factors, DType dtype);

/// What to expect of `elements`, once they are rounded to `dtype`.
Expected expectation(DType dtype, const Ints& shape, const Line& elements);

}  // namespace jit::test
