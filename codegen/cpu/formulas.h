#pragma once

#include <initializer_list>
#include <iterator>
#include <limits>

#include "codegen/builder.h"

// What the inline maths functions of both precisions are made of.

namespace jit::codegen::cpu {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The coefficients start at the constant term.
inline Value polynomial(Value x, std::initializer_list<double> coefficients) {
  auto next = std::rbegin(coefficients);
  Value sum = x.like(*next);
  while (++next != std::rend(coefficients)) sum = fma(sum, x, *next);
  return sum;
}

// Each is one instruction on x86, and keeps a NaN.
inline Value at_most(Value x, double limit) { return select(x > limit, limit, x); }
inline Value at_least(Value x, double limit) { return select(x < limit, limit, x); }

inline Value signed_bits(Value x) { return bitcast(x, x.dtype() == float32 ? int32 : int64); }

/// `logarithm`, unless x is not positive and finite.
inline Value with_log_limits(Value x, Value logarithm) {
  const Value outside = select(x == 0, -kInfinity, x.like(kNan));
  return select(x <= 0, outside, select(x < kInfinity, logarithm, x));
}

}  // namespace jit::codegen::cpu
