#include "passes/fold.h"

#include <cmath>

namespace jit::passes {
namespace {

using enum MapKind;

/// A double has over twice the digits of any narrower float, so rounding twice is harmless.
std::optional<double> fold_float(MapKind kind, double a, double b) {
  switch (kind) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case negative: return -a;
    case abs: return std::abs(a);
    case sqrt: return std::sqrt(a);
    case floor: return std::floor(a);
    case ceil: return std::ceil(a);
    case trunc: return std::trunc(a);
    case round: return std::nearbyint(a);
    default: return std::nullopt;
  }
}

std::optional<std::uint64_t> fold_bits(MapKind kind, std::uint64_t a, std::uint64_t b) {
  switch (kind) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case negative: return 0 - a;
    case bitwise_and: return a & b;
    case bitwise_or: return a | b;
    case bitwise_xor: return a ^ b;
    default: return std::nullopt;
  }
}

std::partial_ordering compare(Scalar a, Scalar b) {
  if (is_float(a.dtype())) return a.as_double() <=> b.as_double();
  return is_signed_integer(a.dtype()) ? a.as_int64() <=> b.as_int64() : a.bits() <=> b.bits();
}

}  // namespace

std::optional<Scalar> fold(MapKind kind, std::span<const Scalar> operands, DType result) {
  const Scalar a = operands.front();
  const Scalar b = operands.back();
  switch (kind) {
    case cast: return a.cast(result);
    case equal: return Scalar::of(std::is_eq(compare(a, b)));
    case not_equal: return Scalar::of(std::is_neq(compare(a, b)));
    case less: return Scalar::of(std::is_lt(compare(a, b)));
    case less_equal: return Scalar::of(std::is_lteq(compare(a, b)));
    case bitwise_invert: return Scalar(result, result == bool_ ? a.bits() ^ 1 : ~a.bits());
    default: break;
  }
  if (is_float(a.dtype())) {
    const std::optional<double> value = fold_float(kind, a.as_double(), b.as_double());
    // The sign of a NaN that arithmetic makes differs between targets, and `signbit` shows it.
    if (value && !std::isnan(*value)) return Scalar::of(*value).cast(result);
  } else if (const std::optional<std::uint64_t> bits = fold_bits(kind, a.bits(), b.bits())) {
    return Scalar(result, *bits);
  }
  return std::nullopt;
}

}  // namespace jit::passes
