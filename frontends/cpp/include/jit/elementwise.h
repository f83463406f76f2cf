#pragma once

#include <optional>

#include <jit/tensor.h>

// The real elementwise functions of the Python Array API, with `erf` and `rsqrt`. Operands
// broadcast and promote; docs/numerics.md says what each result is.

namespace jit {

JIT_API Tensor abs(const Operand& x);
JIT_API Tensor acos(const Operand& x);
JIT_API Tensor acosh(const Operand& x);
JIT_API Tensor asin(const Operand& x);
JIT_API Tensor asinh(const Operand& x);
JIT_API Tensor atan(const Operand& x);
JIT_API Tensor atanh(const Operand& x);
JIT_API Tensor bitwise_invert(const Operand& x);
JIT_API Tensor ceil(const Operand& x);
JIT_API Tensor cos(const Operand& x);
JIT_API Tensor cosh(const Operand& x);
JIT_API Tensor erf(const Operand& x);
JIT_API Tensor exp(const Operand& x);
JIT_API Tensor expm1(const Operand& x);
JIT_API Tensor floor(const Operand& x);
JIT_API Tensor isfinite(const Operand& x);
JIT_API Tensor isinf(const Operand& x);
JIT_API Tensor isnan(const Operand& x);
JIT_API Tensor log(const Operand& x);
JIT_API Tensor log10(const Operand& x);
JIT_API Tensor log1p(const Operand& x);
JIT_API Tensor log2(const Operand& x);
JIT_API Tensor logical_not(const Operand& x);
JIT_API Tensor negative(const Operand& x);
JIT_API Tensor positive(const Operand& x);
JIT_API Tensor reciprocal(const Operand& x);
JIT_API Tensor round(const Operand& x);
JIT_API Tensor rsqrt(const Operand& x);
JIT_API Tensor sign(const Operand& x);
JIT_API Tensor signbit(const Operand& x);
JIT_API Tensor sin(const Operand& x);
JIT_API Tensor sinh(const Operand& x);
JIT_API Tensor sqrt(const Operand& x);
JIT_API Tensor square(const Operand& x);
JIT_API Tensor tan(const Operand& x);
JIT_API Tensor tanh(const Operand& x);
JIT_API Tensor trunc(const Operand& x);

JIT_API Tensor add(const Operand& a, const Operand& b);
JIT_API Tensor atan2(const Operand& a, const Operand& b);
JIT_API Tensor bitwise_and(const Operand& a, const Operand& b);
JIT_API Tensor bitwise_left_shift(const Operand& a, const Operand& b);
JIT_API Tensor bitwise_or(const Operand& a, const Operand& b);
JIT_API Tensor bitwise_right_shift(const Operand& a, const Operand& b);
JIT_API Tensor bitwise_xor(const Operand& a, const Operand& b);
JIT_API Tensor copysign(const Operand& a, const Operand& b);
JIT_API Tensor divide(const Operand& a, const Operand& b);
JIT_API Tensor equal(const Operand& a, const Operand& b);
JIT_API Tensor floor_divide(const Operand& a, const Operand& b);
JIT_API Tensor greater(const Operand& a, const Operand& b);
JIT_API Tensor greater_equal(const Operand& a, const Operand& b);
JIT_API Tensor hypot(const Operand& a, const Operand& b);
JIT_API Tensor less(const Operand& a, const Operand& b);
JIT_API Tensor less_equal(const Operand& a, const Operand& b);
JIT_API Tensor logaddexp(const Operand& a, const Operand& b);
JIT_API Tensor logical_and(const Operand& a, const Operand& b);
JIT_API Tensor logical_or(const Operand& a, const Operand& b);
JIT_API Tensor logical_xor(const Operand& a, const Operand& b);
JIT_API Tensor maximum(const Operand& a, const Operand& b);
JIT_API Tensor minimum(const Operand& a, const Operand& b);
JIT_API Tensor multiply(const Operand& a, const Operand& b);
JIT_API Tensor nextafter(const Operand& a, const Operand& b);
JIT_API Tensor not_equal(const Operand& a, const Operand& b);
JIT_API Tensor pow(const Operand& a, const Operand& b);
JIT_API Tensor remainder(const Operand& a, const Operand& b);
JIT_API Tensor subtract(const Operand& a, const Operand& b);

JIT_API Tensor where(const Operand& condition, const Operand& a, const Operand& b);
JIT_API Tensor astype(const Operand& x, DType dtype);
/// `{}` leaves a side open.
JIT_API Tensor clip(const Operand& x, const std::optional<Operand>& min = {},
                    const std::optional<Operand>& max = {});

inline Tensor operator+(const Operand& x) { return positive(x); }
inline Tensor operator-(const Operand& x) { return negative(x); }
inline Tensor operator~(const Operand& x) { return bitwise_invert(x); }
JIT_API Tensor operator!(const Tensor& x);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Tensor operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }
inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

namespace detail {
/// `tensor`, as an operand on the line of `other`.
JIT_API Operand beside(const Operand& other, const Tensor& tensor);
}  // namespace detail

// These rebind the handle on the left; other handles keep their value.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) + b; }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) - b; }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) * b; }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) / b; }
inline Tensor& operator%=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) % b; }
inline Tensor& operator&=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) & b; }
inline Tensor& operator|=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) | b; }
inline Tensor& operator^=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) ^ b; }
inline Tensor& operator<<=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) << b; }
inline Tensor& operator>>=(Tensor& a, const Operand& b) { return a = detail::beside(b, a) >> b; }

}  // namespace jit
