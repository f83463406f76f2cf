#include <bit>
#include <numbers>

#include "base/errors.h"
#include "codegen/lowering.h"

namespace jit::codegen {
namespace {

using Library = LibraryFunction;

struct Division {
  Value quotient;
  Value remainder;
};

std::uint64_t sign_bit(Value x) { return std::uint64_t{1} << (bit_width(x.dtype()) - 1); }

/// Python's division, with 0 for a zero divisor.
Division divide_integers(Value a, Value b) {
  const bool is_signed = is_signed_integer(a.dtype());
  const std::optional<Scalar> known = b.constant();
  const bool is_safe = known && !known->is(0) && !known->is(-1);

  // The hardware traps on 0, and on the lowest integer over -1.
  const Value divisor = is_safe ? b : select(is_signed ? (b == 0) | (b == -1) : b == 0, 1, b);
  Value quotient = a / divisor;
  Value remainder = a - quotient * divisor;
  if (is_signed) {
    const Value rounded_up = (remainder != 0) & ((remainder ^ divisor) < 0);
    quotient = select(rounded_up, quotient - 1, quotient);
    remainder = select(rounded_up, remainder + divisor, remainder);
  }
  if (is_safe) return {quotient, remainder};
  return {select(b == divisor, quotient, quotient * b), remainder};
}

Division divide_floats(Value a, Value b) {
  const Value truncated = call(Library::fmod, a, b);
  const Value rounded_up = (truncated != 0) & ((truncated < 0) ^ (b < 0));
  const Value remainder = select(rounded_up, truncated + b, truncated);

  // This is nearly a whole number, which floor(a / b) need not be near.
  const Value near = (a - truncated) / b - convert(rounded_up, a.dtype());
  const Value whole = select(near - floor(near) > 0.5, floor(near) + 1, floor(near));
  const Value quotient = select(near == 0, copysign(0, a / b), whole);
  return {select(b == 0, a / b, quotient), select(truncated == 0, copysign(0, b), remainder)};
}

Value power_of_integers(Value base, Value exponent) {
  const std::optional<Scalar> known = exponent.constant();
  Value result = base.like(1);
  Value square = base;
  for (int bit = 0; bit < bit_width(base.dtype()); ++bit, square = square * square) {
    if (!known) {
      result = select((exponent & (std::uint64_t{1} << bit)) != 0, result * square, result);
    } else if ((known->bits() >> bit & 1) != 0) {
      result = result * square;
    }
  }
  if (!is_signed_integer(base.dtype())) return result;
  return select((exponent < 0) & (base != 1) & (base != -1), 0, result);
}

Value shift(MapKind kind, Value x, Value count) {
  const int width = bit_width(x.dtype());
  const Value in_range = bits_of(count) < width;
  const Value safe = select(in_range, count, width - 1);
  if (kind == MapKind::bitwise_left_shift) return select(in_range, x << safe, 0);
  return is_signed_integer(x.dtype()) ? x >> safe : select(in_range, x >> safe, 0);
}

std::optional<Value> lower_integers(MapKind kind, Value a, Value b) {
  const bool is_bool = a.dtype() == bool_;
  const bool is_signed = is_signed_integer(a.dtype());
  switch (kind) {
    case MapKind::add: return is_bool ? a | b : a + b;
    case MapKind::multiply: return is_bool ? a & b : a * b;
    case MapKind::maximum: return is_bool ? a | b : maximum(a, b);
    case MapKind::minimum: return is_bool ? a & b : minimum(a, b);
    case MapKind::floor_divide: return divide_integers(a, b).quotient;
    case MapKind::remainder: return divide_integers(a, b).remainder;
    case MapKind::pow: return power_of_integers(a, b);
    case MapKind::negative: return -a;
    case MapKind::abs: return is_signed ? maximum(a, -a) : a;
    case MapKind::sign: return is_signed ? minimum(maximum(a, -1), 1) : convert(a != 0, a.dtype());
    case MapKind::floor:
    case MapKind::ceil:
    case MapKind::trunc:
    case MapKind::round: return a;
    case MapKind::bitwise_and: return a & b;
    case MapKind::bitwise_or: return a | b;
    case MapKind::bitwise_xor: return a ^ b;
    case MapKind::bitwise_invert: return ~a;
    case MapKind::bitwise_left_shift:
    case MapKind::bitwise_right_shift: return shift(kind, a, b);
    default: return std::nullopt;
  }
}

/// The ops that work on a float's own bits, half types included.
std::optional<Value> lower_float_bits(MapKind kind, Value a, Value b, const Lowering& lowering) {
  const std::uint64_t sign = sign_bit(a);
  switch (kind) {
    case MapKind::negative: return bitcast(bits_of(a) ^ sign, a.dtype());
    case MapKind::abs: return bitcast(bits_of(a) & ~sign, a.dtype());
    case MapKind::signbit: return (bits_of(a) & sign) != 0;
    case MapKind::copysign: return bitcast((bits_of(a) & ~sign) | (bits_of(b) & sign), a.dtype());
    case MapKind::nextafter: {
      const DType wide = is_half(a.dtype()) ? float32 : a.dtype();
      const Value from = lower_cast(a, wide, lowering);
      const Value to = lower_cast(b, wide, lowering);
      const Value step = select((from < to) ^ (from < 0), bits_of(a) + 1, bits_of(a) - 1);
      const Value next = bitcast(select(from == 0, (bits_of(b) & sign) | 1, step), a.dtype());
      return select(is_nan(from), a, select(is_nan(to) | (from == to), b, next));
    }
    default: return std::nullopt;
  }
}

Value math(Library function, Value a, Value b, const Lowering& lowering) {
  if (lowering.inline_math != nullptr) {
    if (const std::optional<Value> value = lowering.inline_math(function, a, b)) return *value;
  }
  return call(function, a, b);
}

/// Squares and cubes are products whether the exponent is a constant or an input, so that folding
/// the constant changes no bits.
Value power_of_floats(Value x, Value exponent, const Lowering& lowering) {
  const std::optional<Scalar> known = exponent.constant();
  if (known && known->is(2)) return x * x;
  if (known && known->is(3)) return x * x * x;
  const Value general = math(Library::pow, x, exponent, lowering);
  return known ? general : select(exponent == 2, x * x, select(exponent == 3, x * x * x, general));
}

/// In f64, because the sum cancels where the result is near 0.
Value log_add_exp(Value narrow_a, Value narrow_b) {
  const Value a = convert(narrow_a, float64);
  const Value b = convert(narrow_b, float64);
  const Value high = maximum(a, b);
  const Value low = minimum(a, b);

  // `exp` magnifies the rounding of a large gap, so what was lost is found and put back.
  const Value gap = low - high;
  const Value part = gap - low;
  const Value lost = (low - (gap - part)) - (high + part);
  const Value ratio = call(Library::exp, gap);
  const Value sum = high + call(Library::log1p, select(is_nan(lost), ratio, ratio + ratio * lost));
  return convert(select(a == b, a + std::numbers::ln2, sum), narrow_a.dtype());
}

Value add_floats(Value a, Value b, const Lowering& lowering) {
  for (const auto& [product, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Instruction made_by = a.builder->instructions()[product.id];
    if (!lowering.contracts || made_by.prim != Prim::multiply) continue;
    return fma(Value{a.builder, made_by.operands[0]}, Value{a.builder, made_by.operands[1]}, other);
  }
  return a + b;
}

std::optional<Value> lower_floats(MapKind kind, Value a, Value b, const Lowering& lowering) {
  switch (kind) {
    case MapKind::add: return add_floats(a, b, lowering);
    case MapKind::multiply: return a * b;
    case MapKind::divide: return a / b;
    case MapKind::floor_divide: return divide_floats(a, b).quotient;
    case MapKind::remainder: return divide_floats(a, b).remainder;
    case MapKind::pow: return power_of_floats(a, b, lowering);
    case MapKind::maximum: return maximum(a, b);
    case MapKind::minimum: return minimum(a, b);
    case MapKind::sign: return select(is_nan(a), a, select(a == 0, 0, copysign(1, a)));
    case MapKind::floor: return floor(a);
    case MapKind::ceil: return apply(Prim::ceil, a);
    case MapKind::trunc: return apply(Prim::trunc, a);
    case MapKind::round: return round(a);
    case MapKind::sqrt: return sqrt(a);
    case MapKind::rsqrt: return 1 / sqrt(a);
    case MapKind::logaddexp: return log_add_exp(a, b);
    default: break;
  }
#define JIT_CALL(function) \
  if (info(kind).name == #function) return math(Library::function, a, b, lowering);
  JIT_LIBRARY_FUNCTIONS(JIT_CALL)
#undef JIT_CALL
  return std::nullopt;
}

Value lower_arithmetic(MapKind kind, Value a, Value b, const Lowering& lowering) {
  switch (kind) {
    case MapKind::subtract: return a - b;
    case MapKind::equal: return a == b;
    case MapKind::not_equal: return a != b;
    case MapKind::less: return a < b;
    case MapKind::less_equal: return a <= b;
    default: break;
  }
  const std::optional<Value> value =
      is_float(a.dtype()) ? lower_floats(kind, a, b, lowering) : lower_integers(kind, a, b);
  if (!value) bug("no lowering for {} on {}", info(kind).name, a.dtype());
  return *value;
}

}  // namespace

Value lower_map(MapKind kind, std::span<const Value> operands, DType result,
                const Lowering& lowering) {
  if (kind == MapKind::cast) return lower_cast(operands[0], result, lowering);
  if (kind == MapKind::where) return select(operands[0], operands[1], operands[2]);
  if (kind == MapKind::random_bits)
    return operands[0].builder->add(
        {Prim::random_bits, result, {operands[0].id, operands[1].id, -1}});

  Value a = operands[0];
  Value b = operands.size() > 1 ? operands[1] : Value{};
  if (is_float(a.dtype())) {
    if (const std::optional<Value> value = lower_float_bits(kind, a, b, lowering)) return *value;
  }
  if (is_half(a.dtype())) {
    a = lower_cast(a, float32, lowering);
    if (operands.size() > 1) b = lower_cast(b, float32, lowering);
  }
  return lower_cast(lower_arithmetic(kind, a, b, lowering), result, lowering);
}

}  // namespace jit::codegen
