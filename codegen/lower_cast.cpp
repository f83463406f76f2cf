#include "codegen/lowering.h"

namespace jit::codegen {
namespace {

Value widen_half(Value x) {
  if (x.dtype() == float16) return convert(x, float32);
  return bitcast(convert(bits_of(x), uint32) << 16, float32);
}

Value round_to_half(Value x, DType to, const Lowering& lowering) {
  if (to == float16 || lowering.converts_to_bf16) return convert(x, to);
  const Value bits = bits_of(x);
  const Value nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  return bitcast(convert(select(is_nan(x), bits | 0x400000, nearest_even) >> 16, uint16), to);
}

// Rounding to odd leaves a mark of inexactness in the last bit. Rounding that once more, to a
// format at least two bits narrower, gives what rounding the original would have given.

Value f64_to_odd_f32(Value x) {
  const Value nearest = convert(x, float32);
  const Value back = convert(nearest, float64);
  const Value towards_zero = bits_of(nearest) - convert(abs(back) > abs(x), uint32);
  return bitcast(towards_zero | convert(back != x, uint32), float32);
}

Value integer_to_odd_f64(Value x) {
  if (bit_width(x.dtype()) < 64) return convert(x, float64);
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  const Value is_large = is_signed_integer(x.dtype()) ? (x >= exact) | (x < -exact) : x >= exact;
  const Value odd = (x | ((x & 0x7ff) + 0x7ff)) & ~std::int64_t{0x7ff};
  return convert(select(is_large, odd, x), float64);
}

Value saturate(Value x, DType to) {
  const Value lowest = x.builder->constant(Scalar::lowest(to));
  const Value highest = x.builder->constant(Scalar::highest(to));
  // As a float, `highest` is exact or rounds up. Either way all that is below it converts.
  const Value inside = select(is_nan(x), 0, convert(x, to));
  return select(x >= convert(highest, x.dtype()), highest,
                select(x <= convert(lowest, x.dtype()), lowest, inside));
}

}  // namespace

Value lower_cast(Value x, DType to, const Lowering& lowering) {
  if (const std::optional<Scalar> value = x.constant()) return x.builder->constant(value->cast(to));
  if (x.dtype() == to) return x;
  if (is_half(x.dtype())) x = widen_half(x);
  if (to == bool_) return x != 0;
  if (is_float(x.dtype()) && is_integer(to)) return saturate(x, to);
  if (!is_half(to)) return convert(x, to);

  if (is_integer(x.dtype()) && bit_width(x.dtype()) >= 32) x = integer_to_odd_f64(x);
  return round_to_half(x.dtype() == float64 ? f64_to_odd_f32(x) : convert(x, float32), to,
                       lowering);
}

}  // namespace jit::codegen
