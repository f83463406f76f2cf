#include "numerics/reference/bounded.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace jit::test {
namespace {

/// 4 ulp are at most 8 units of roundoff.
constexpr int kRoundoffsOfMaths = 8;

struct Limits {
  /// The relative error of one rounding, with a few of the reference's own added.
  Real roundoff;
  Real tiniest;
  Real highest;
  /// Every whole number up to this one is a value.
  Real last_whole;
};

template <class T>
constexpr Limits kLimits{Real{std::numeric_limits<T>::epsilon()} / 2 + 0x1p-62L,
                         std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::max(),
                         Real{2} / std::numeric_limits<T>::epsilon()};

const Limits& limits_of(DType dtype) { return dtype == float64 ? kLimits<double> : kLimits<float>; }

bool is_value_of(Real x, DType dtype) {
  return dtype == float64 ? static_cast<double>(x) == x : static_cast<float>(x) == x;
}

bool is_whole(Real x) { return std::rint(x) == x; }

Bounded anything(DType dtype) { return {0, dtype, kInf}; }

/// The relative error of `count` roundings in a row.
Real compounded(std::int64_t count, DType dtype) {
  return std::expm1(count * limits_of(dtype).roundoff);
}

Bounded rounded(Bounded x, int roundoffs) {
  if (!std::isfinite(x.value)) return x;
  if (x.error == 0 && roundoffs == 1 && is_value_of(x.value, x.dtype)) return x;
  const Limits& limits = limits_of(x.dtype);
  const Real most = std::abs(x.value) + x.error;
  x.error += roundoffs * (limits.roundoff * most + limits.tiniest);
  return most > limits.highest ? anything(x.dtype) : x;
}

/// `function` is monotonic in each operand, so its extremes are at the corners.
template <class Function>
Bounded propagated(Function function, const Bounded& a, const Bounded& b) {
  Bounded result{function(a.value, b.value), a.dtype};
  if (a.error == 0 && b.error == 0) return result;
  if (std::isinf(a.error) || std::isinf(b.error)) return anything(a.dtype);
  for (const Real x : {a.value - a.error, a.value + a.error}) {
    for (const Real y : {b.value - b.error, b.value + b.error}) {
      const Real corner = function(x, y);
      if (corner == result.value || (std::isnan(corner) && std::isnan(result.value))) continue;
      if (!std::isfinite(corner - result.value)) return anything(a.dtype);
      result.error = std::max(result.error, std::abs(corner - result.value));
    }
  }
  // Where the operand's sign is in doubt, so is that of a zero.
  if (result.value == 0) result.error += limits_of(a.dtype).tiniest;
  return result;
}

}  // namespace

Bounded Bounded::constant(Real x) const { return rounded({x, dtype}, 1); }

DType working_dtype(DType dtype) { return dtype == float64 ? float64 : float32; }

Line exact(const Reals& values, DType dtype) {
  Line line;
  line.reserve(values.size());
  for (const Real value : values) line.push_back({value, working_dtype(dtype)});
  return line;
}

Bounded operator-(const Bounded& x) { return {-x.value, x.dtype, x.error}; }

Bounded operator+(const Bounded& a, const Bounded& b) {
  return rounded(propagated(std::plus(), a, b), 1);
}

Bounded operator-(const Bounded& a, const Bounded& b) { return a + -b; }

Bounded operator*(const Bounded& a, const Bounded& b) {
  return rounded(propagated(std::multiplies(), a, b), 1);
}

Bounded operator/(const Bounded& a, const Bounded& b) {
  if (b.error > 0 && b.error >= std::abs(b.value)) return anything(a.dtype);
  return a * rounded(propagated(std::divides(), b.constant(1), b), 1);
}

Bounded through(Real (*function)(Real), const Bounded& x) {
  const auto of_first = [=](Real first, Real) { return function(first); };
  const Bounded result = propagated(of_first, x, x.constant(0));
  const bool is_special = std::isinf(x.value) || (x.value == 0 && x.error == 0);
  return is_special ? result : rounded(result, kRoundoffsOfMaths);
}

void Sum::add(const Bounded& term) {
  value_ += term.value;
  inherited_error_ += term.error;
  if (!std::isfinite(term.value) || (term.value == 0 && term.error == 0)) return;
  magnitude_ += std::abs(term.value) + term.error;
  is_whole_ = is_whole_ && term.error == 0 && is_whole(term.value);
  ++count_;
}

// A term takes part in at most count - 1 additions, and a sum never underflows.
Bounded Sum::total() const {
  const Limits& limits = limits_of(dtype_);
  const bool is_exact = count_ <= 1 || (is_whole_ && magnitude_ <= limits.last_whole);
  const Real error = is_exact ? 0 : compounded(count_ - 1, dtype_) * magnitude_;
  if (std::isnan(value_)) return {value_, dtype_};
  if (!(magnitude_ + error <= limits.highest)) return anything(dtype_);
  return {value_, dtype_, std::isinf(value_) ? 0 : inherited_error_ + error};
}

Bounded sum_of(std::span<const Bounded> terms, DType dtype) {
  Sum sum(dtype);
  for (const Bounded& term : terms) sum.add(term);
  return sum.total();
}

Bounded product_of(const Reals& factors, DType dtype) {
  dtype = working_dtype(dtype);
  const Limits& limits = limits_of(dtype);
  Real product = 1;
  Real largest = 1;  // of the partial products, in any order
  Real smallest = 1;
  for (const Real factor : factors) {
    if (std::isnan(factor)) return {factor, dtype};
    product *= factor;
    if (std::isinf(factor) || factor == 0) continue;
    (std::abs(factor) > 1 ? largest : smallest) *= std::abs(factor);
  }
  if (largest > limits.highest / 2 || smallest < limits.tiniest * limits.last_whole) {
    return anything(dtype);
  }
  const bool is_exact = !std::isfinite(product) ||
                        (largest <= limits.last_whole && std::ranges::all_of(factors, is_whole));
  const std::int64_t roundings = std::ssize(factors) - 1;
  return {product, dtype, is_exact ? 0 : compounded(roundings, dtype) * std::abs(product)};
}

Expected expectation(DType dtype, const Ints& shape, const Line& elements) {
  Expected expected{.truth = {dtype, shape}, .may_cancel = true};
  for (const auto& [value, working, error] : elements) {
    const bool rounds =
        dtype != working && std::isfinite(value) && (error > 0 || round_to(value, dtype) != value);
    const Real most = std::min(std::abs(value) + error, highest(dtype));
    expected.truth.values.push_back(value);
    expected.tolerances.push_back(rounds ? error + ulp(most, dtype) / 2 : error);
  }
  return expected;
}

}  // namespace jit::test
