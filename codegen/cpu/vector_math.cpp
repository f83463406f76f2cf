#include "codegen/cpu/vector_math.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "codegen/cpu/formulas.h"

// Each polynomial is minimax for the relative error of the function that it is part of, on the
// interval and to the bound that its comment gives. Its coefficients were rounded one at a time,
// from the lowest power up, and the rest fitted again.

namespace jit::codegen::cpu {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;
constexpr std::int64_t kWideExponentUnit = std::int64_t{1} << 52;

/// Adding this rounds a small f32 to an integer, which is then in the low bits of the sum.
constexpr double kRounder = 0x1.8p23;

// Exponentials

/// x = n * step + rest, with n an integer and |rest| <= step / 2.
struct Split {
  Value n;
  Value rest;
  Value power;  ///< 2^(n + shift); 0 if that exponent is -127
};

Split split(Value x, double step, int shift = 0) {
  const double rounder = kRounder + kExponentBias + shift;
  const Value sum = fma(x, 1 / step, rounder);
  const Value n = sum - rounder;
  return {n, fma(n, -step, x), bitcast(bits_of(sum) << kFractionBits, float32)};
}

/// For large n: also takes out what `step` lost in rounding to f32.
Split split_finely(Value x, double step, int shift = 0) {
  Split parts = split(x, step, shift);
  parts.rest = fma(parts.n, static_cast<float>(step) - step, parts.rest);
  return parts;
}

// e^x is e^rest * 2^n * 2^n in steps of 2 ln 2. Both factors are normal numbers even where the
// result is not, and at the lower limit they are 0, so a masked -inf makes no slow denormal.
constexpr double kExpStep = 2 * ln2;
constexpr double kExpLimit = 176;

Value exp_of_rest(Value r) {
  // |r| <= ln 2: 1.4e-8
  return polynomial(
      r, {1, 1, 0.50000036, 0.16666618, 0.041661233, 0.008335938, 0.0014104678, 0.00019629016});
}

Value exp(Value x) {
  const Split parts = split_finely(at_most(at_least(x, -kExpLimit), kExpLimit), kExpStep);
  return exp_of_rest(parts.rest) * parts.power * parts.power;
}

/// e^a / 2 for a >= 0, which is finite a little further than e^a.
Value half_exp(Value a) {
  const Split parts = split_finely(at_most(a, kExpLimit), kExpStep);
  return exp_of_rest(parts.rest) * parts.power * (parts.power * 0.5);
}

Value expm1_of_rest(Value r) {
  // |r| <= ln 2 / 2: 1.4e-8
  return fma(r * r, polynomial(r, {0.49999997, 0.16666546, 0.041667435, 0.008366258, 0.0013870646}),
             r);
}

Value expm1(Value x) {
  // Half the result, since 2^n alone overflows too early. Halving would round the tiniest results.
  const Split parts = split_finely(at_most(at_least(x, -18), 89), ln2, -1);
  const Value half = fma(parts.power, expm1_of_rest(parts.rest), parts.power - 0.5);
  return select(abs(x) < 0x1p-25, x, half + half);
}

Value cosh(Value x) {
  const Value half = half_exp(abs(x));
  return half + 0.25 / half;
}

Value sinh(Value x) {
  const Value half = half_exp(abs(x));
  // |x| <= 1: 2.4e-8
  const Value small = abs(x) * polynomial(x * x, {1, 0.16666716, 0.008330271, 0.0002037334});
  return copysign(select(abs(x) < 1, small, half - 0.25 / half), x);
}

/// The addition formula, where tanh(n ln 2 / 2) is (2^n - 1) / (2^n + 1).
Value tanh(Value x) {
  const Split parts = split(at_most(at_least(x, -10), 10), ln2 / 2);
  const Value r = parts.rest;
  // |r| <= ln 2 / 4: 5.5e-8
  const Value t = r * polynomial(r * r, {1, -0.33331272, 0.13110636});
  const Value below = -(1 - parts.power);  // -0 where n is 0, which keeps the sign of a zero
  const Value above = 1 + parts.power;
  return fma(above, t, below) / fma(below, t, above);
}

/// 1 - e^-u, where u = -ln erfc |x| is so smooth that one polynomial serves the whole range.
Value erf(Value x) {
  const Value a = at_most(abs(x), 4);
  // 0 <= a <= 4: 3.9e-8
  const Value excess = polynomial(a, {0.12837921, 0.63661623, 0.10281739, -0.01933354,
                                      0.00022703392, 0.0012328626, -0.00037303043, 3.9433835e-05});
  const Split parts = split(-fma(a, excess, a), ln2);
  return copysign(fma(parts.power, expm1_of_rest(parts.rest), parts.power - 1), x);
}

// Logarithms

/// What to add to the bits of a positive f32 to bring it between sqrt(1/2) and sqrt(2): minus its
/// binary exponent, in the place of the exponent field.
Value normaliser(Value bits) {
  return (std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float>) - bits) & -(1 << kFractionBits);
}

/// The logarithm, to the base e^ln_base, of the number that `shift` normalised to 1 + f.
Value log_of_parts(Value shift, Value f, double ln_base) {
  // sqrt(1/2) <= 1 + f <= sqrt(2): 3.0e-8
  const Value tail = polynomial(f, {-0.4999999, 0.33333945, -0.25001776, 0.1996224, -0.16570312,
                                    0.14916353, -0.14307742, 0.08738832});
  const Value small = fma(f * f, tail, f);
  const Value steps = convert(shift, float32);
  const double step = -ln2 / ln_base / (1 << kFractionBits);
  if (ln_base == 1) return fma(steps, step, small);
  // With what `step` loses in rounding, so that powers of ten come out whole.
  return fma(steps, step, fma(small, 1 / ln_base, steps * (step - static_cast<float>(step))));
}

Value log(Value x, double ln_base) {
  // A denormal is its bits times 2^-149. Converting those normalises it with no slow multiply.
  const Value rescaled = signed_bits(convert(signed_bits(x), float32)) - (149 << kFractionBits);
  const Value bits = select(x < std::numeric_limits<float>::min(), rescaled, signed_bits(x));
  const Value shift = normaliser(bits);
  return with_log_limits(x, log_of_parts(shift, bitcast(bits + shift, float32) - 1, ln_base));
}

Value log1p(Value x) {
  // x and 1 are scaled apart, so that the rounding of their sum is not in the result. The 1 goes in
  // as 4, which stays a normal number under the largest shift.
  const Value shift = normaliser(signed_bits(x + 1));
  const auto scaled = [&](Value y) { return bitcast(signed_bits(y) + shift, float32); };
  const Value f = scaled(x) - fma(scaled(x.like(4)), -0.25, 1);
  return with_log_limits(x + 1, log_of_parts(shift, f, 1));
}

/// From here on, x + sqrt(x^2 ± 1) is 2 (x + 1) to within rounding, and the square might overflow.
constexpr double kHuge = 0x1p25;

/// ln(1 + excess), where that is ln(x + sqrt(x^2 ± 1)).
Value log_of_root_sum(Value x, Value excess) {
  return log1p(select(x > kHuge, x, excess)) + select(x > kHuge, ln2, x.like(0));
}

Value asinh(Value x) {
  const Value a = abs(x);
  return copysign(log_of_root_sum(a, fma(a, a / (1 + sqrt(fma(a, a, 1))), a)), x);
}

Value acosh(Value x) {
  const Value t = x - 1;
  return select(x < 1, kNan, log_of_root_sum(x, t + sqrt(fma(t, t, t + t))));
}

Value atanh(Value x) {
  const Value a = abs(x);
  return copysign(0.5 * log1p((a + a) / (1 - a)), x);
}

/// ln a in f64 for an f32 a >= 0, with the ten more bits that `pow` needs.
Value wide_log(Value a) {
  const Value wide = convert(a, float64);
  const Value shift =
      (signed_bits(wide.like(std::numbers::sqrt2)) - signed_bits(wide)) & -kWideExponentUnit;
  const Value m = bitcast(signed_bits(wide) + shift, float64);
  const Value s = (m - 1) / (m + 1);
  // ln m = 2 atanh s for |s| <= 3 - sqrt(8): 4.2e-12
  const Value small =
      s * polynomial(s * s, {2.00000000000842, 0.6666666524063916, 0.4000038584638584,
                             0.28534986944815227, 0.23617450651277655});
  // Through i32, because x86 converts vectors of i64 only with AVX-512.
  const Value minus_e = convert(convert(bits_of(shift) >> 32, int32), float64);
  const Value logarithm = fma(minus_e, -ln2 / (kWideExponentUnit >> 32), small);
  return select(wide == 0, -kInfinity, select(wide < kInfinity, logarithm, wide));
}

Value pow(Value x, Value y) {
  const Value product = convert(y, float64) * wide_log(abs(x));
  const Value exponent = at_most(at_least(product, -kExpLimit), kExpLimit);
  const Split parts = split(convert(exponent, float32), kExpStep);
  const Value rest = convert(fma(convert(parts.n, float64), -kExpStep, exponent), float32);
  const Value magnitude =
      select((y == 0) | (abs(x) == 1), 1, exp_of_rest(rest) * parts.power * parts.power);

  const Value fractional = round(y) != y;
  const Value odd = abs(fma(round(y * 0.5), -2, y)) == 1;
  const Value complex = fractional & (x < 0) & (x > -kInfinity);
  return select(complex, kNan, select(odd, copysign(magnitude, x), magnitude));
}

// Trigonometry

/// Three f32 parts of pi/2 reduce arguments up to here; the C library takes the rest.
constexpr double kTrigLimit = 0x1p20;

/// x = n * pi/2 + rest. Near the limit n can be off by one, so |rest| reaches pi/4 + 0.045.
struct Quadrant {
  Value n;  ///< only the low bits count
  Value rest;
};

Quadrant quadrant_of(Value x) {
  const Value sum = fma(x, 2 / pi, kRounder);
  const Value n = sum - kRounder;
  Value rest = x;
  // The parts are all positive, so that -0 stays -0.
  for (const double part : {0x1.921fb4p0, 0x1.4442dp-24, 0x1.84698ap-48}) {
    rest = fma(n, -part, rest);
  }
  return {bits_of(sum), rest};
}

Value sine(Value n, Value r) {
  // |r| <= pi/4 + 0.045: 6.2e-9 and 6.2e-8
  const Value sin = r * polynomial(r * r, {1, -0.1666665, 0.008331838, -0.00019473334});
  const Value cos = polynomial(r * r, {1, -0.49999836, 0.04165292, -0.0013555477});
  return bitcast(bits_of(select((n & 1) == 0, sin, cos)) ^ ((n & 2) << 30), float32);
}

Value tangent(Value n, Value r) {
  // |r| <= pi/4 + 0.045: 3.7e-9
  const Value tail = polynomial(r * r, {0.33333376, 0.13331781, 0.05415709, 0.02079515, 0.01205966,
                                        -0.0014130608, 0.005093626});
  const Value t = fma(r * (r * r), tail, r);
  return select((n & 1) == 0, t, -1 / t);
}

Value periodic(LibraryFunction function, Value x) {
  const auto [n, rest] = quadrant_of(x);
  const Value near = function == LibraryFunction::tan
                         ? tangent(n, rest)
                         : sine(function == LibraryFunction::cos ? n + 1 : n, rest);
  return call_where(abs(x) > kTrigLimit, function, x, near);
}

/// atan q, or if `steep` atan(1 / q).
Value octant_angle(Value q, Value steep) {
  // 0 <= q <= 1: 1.7e-8
  const Value tail = polynomial(q * q, {-0.33333153, 0.19993769, -0.14211024, 0.10665893,
                                        -0.075519934, 0.043209426, -0.01636652, 0.0029203598});
  const Value angle = fma(q * (q * q), tail, q);
  return select(steep, pi / 2 - angle, angle);
}

Value atan(Value x) {
  const Value steep = abs(x) > 1;
  return copysign(octant_angle(select(steep, 1 / abs(x), abs(x)), steep), x);
}

Value atan2(Value y, Value x) {
  const Value steep = abs(x) < abs(y);
  const Value low = select(steep, abs(x), abs(y));
  const Value high = select(steep, abs(y), abs(x));
  // Two zeros or two infinities have no quotient, but they have an angle.
  const Value q = select(low == high, select(high == 0, 0, x.like(1)), low / high);
  const Value angle = octant_angle(q, steep);
  return copysign(select(signed_bits(x) < 0, pi - angle, angle), y);
}

/// asin |x| up to 1/2, and from there on acos |x| / 2, which is asin sqrt((1 - |x|) / 2).
Value folded_asin(Value x) {
  const Value outer = abs(x) > 0.5;
  const Value z = select(outer, fma(abs(x), -0.5, 0.5), x * x);
  const Value s = select(outer, sqrt(z), abs(x));
  // 0 <= s <= 1/2: 4.9e-9
  return fma(s * z, polynomial(z, {0.16666752, 0.074953094, 0.04546915, 0.024184778, 0.042158306}),
             s);
}

Value asin(Value x) {
  const Value angle = folded_asin(x);
  return copysign(select(abs(x) > 0.5, fma(angle, -2, pi / 2), angle), x);
}

Value acos(Value x) {
  const Value angle = copysign(folded_asin(x), x);
  return select(abs(x) > 0.5, fma(angle, 2, select(x < 0, pi, x.like(0))), pi / 2 - angle);
}

}  // namespace

std::optional<Value> inline_math(LibraryFunction function, Value a, Value b) {
  if (a.dtype() == float64) return inline_f64_math(function, a);
  switch (function) {
    case LibraryFunction::acos: return acos(a);
    case LibraryFunction::acosh: return acosh(a);
    case LibraryFunction::asinh: return asinh(a);
    case LibraryFunction::atanh: return atanh(a);
    case LibraryFunction::asin: return asin(a);
    case LibraryFunction::atan: return atan(a);
    case LibraryFunction::atan2: return atan2(a, b);
    case LibraryFunction::cos:
    case LibraryFunction::sin:
    case LibraryFunction::tan: return periodic(function, a);
    case LibraryFunction::cosh: return cosh(a);
    case LibraryFunction::erf: return erf(a);
    case LibraryFunction::exp: return exp(a);
    case LibraryFunction::expm1: return expm1(a);
    case LibraryFunction::log: return log(a, 1);
    case LibraryFunction::log10: return log(a, ln10);
    case LibraryFunction::log1p: return log1p(a);
    case LibraryFunction::log2: return log(a, ln2);
    case LibraryFunction::pow: return pow(a, b);
    case LibraryFunction::sinh: return sinh(a);
    case LibraryFunction::tanh: return tanh(a);
    default: return std::nullopt;
  }
}

}  // namespace jit::codegen::cpu
