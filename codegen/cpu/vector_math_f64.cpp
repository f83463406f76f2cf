// The common f64 functions, by the methods of vector_math.cpp. Each polynomial is fitted for the
// relative error of its function, on the interval and to the bound that its comment gives.

#include <cstdint>
#include <numbers>

#include "codegen/cpu/formulas.h"
#include "codegen/cpu/vector_math.h"

namespace jit::codegen::cpu {
namespace {

using std::numbers::ln2;

constexpr int kFractionBits = 52;
constexpr int kExponentBias = 1023;
/// Adding this rounds a small number to an integer, which is then in the low bits of the sum.
constexpr double kRounder = 0x1.8p52;

/// A constant, and what it lost in rounding.
struct Precise {
  double high;
  double low;
};
constexpr Precise kLn2{ln2, 0x1.abc9e3b39803fp-56};
constexpr Precise kLog10Of2{0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};

/// x = n * doublings * ln 2 + rest, with n an integer and the rest at most half a step.
struct Split {
  Value rest;
  Value power;  ///< 2^(n + shift); 0 if that exponent is -1023
};

Split split(Value x, int doublings, int shift = 0) {
  const double rounder = kRounder + kExponentBias + shift;
  const Value sum = fma(x, 1 / (doublings * ln2), rounder);
  const Value n = sum - rounder;
  return {fma(n, -doublings * kLn2.low, fma(n, -doublings * kLn2.high, x)),
          bitcast(bits_of(sum) << kFractionBits, float64)};
}

Value exp(Value x) {
  const auto [r, power] = split(at_most(at_least(x, -1418), 1418), 2);
  // |r| <= ln 2: 3.0e-17
  const Value near =
      polynomial(r, {1, 1, 0.4999999999999993, 0.16666666666666935, 0.041666666666702525,
                     0.008333333333270219, 0.0013888888883537788, 0.0001984126989244861,
                     2.4801590845424644e-05, 2.7557300793822263e-06, 2.755615524999779e-07,
                     2.5055006293662654e-08, 2.1062519912459555e-09, 1.5937472304134604e-10});
  return near * power * power;
}

/// 2^shift * (e^x - 1)
Value scaled_expm1(Value x, int shift = 0) {
  const auto [r, power] = split(x, 1, shift);
  // |r| <= ln 2 / 2: 2.1e-17
  const Value tail = polynomial(
      r, {0.5000000000000006, 0.16666666666666605, 0.041666666666574564, 0.008333333333379789,
          0.001388888893210125, 0.0001984126974087765, 2.480150475099399e-05,
          2.7557387533584974e-06, 2.7626214418955926e-07, 2.5060220253974003e-08});
  return fma(power, fma(r * r, tail, r), power - (shift == 0 ? 1 : 0.5));
}

Value expm1(Value x) {
  // Half the result, since 2^n alone overflows too early. Halving would round the tiniest results.
  const Value half = scaled_expm1(at_most(at_least(x, -40), 710), -1);
  return select(abs(x) < 0x1p-54, x, half + half);
}

Value tanh(Value x) {
  const Value e = scaled_expm1(2 * at_most(abs(x), 20));
  return copysign(e / (e + 2), x);
}

Value erf(Value x) {
  const Value a = at_most(abs(x), 6);
  // 0 <= a <= 6: 7.8e-17
  const Value excess =
      polynomial(a, {0.1283791670955125,     0.636619772367612,       0.10277260330003264,
                     -0.01912844696246168,   -0.00020919523727397826, 0.0016962105788289347,
                     -0.0005901470395705257, 2.595594151953275e-05,   6.428827644078115e-05,
                     -2.932047119684443e-05, 2.791718954827471e-06,   3.569023773363474e-06,
                     -2.433348429501229e-06, 8.559996305016518e-07,   -1.752506230863574e-07,
                     8.831251480731288e-09,  7.639855161219832e-09,   -3.1190886145161237e-09,
                     6.749723937357157e-10,  -9.46806312211276e-11,   8.649051159234655e-12,
                     -4.715243628025102e-13, 1.1699458282851355e-14});
  return copysign(scaled_expm1(-fma(a, excess, a)), x);
}

/// x = 2^exponent * e^rest, with e^rest between sqrt(1/2) and sqrt(2).
struct Logarithm {
  Value exponent;
  Value rest;
};

Logarithm log_parts(Value x) {
  const Value is_denormal = x < std::numeric_limits<double>::min();
  const Value bits = signed_bits(select(is_denormal, x * 0x1p54, x));
  const Value shift =
      (signed_bits(x.like(std::numbers::sqrt2)) - bits) & -(std::int64_t{1} << kFractionBits);
  const Value f = bitcast(bits + shift, float64) - 1;
  // ln(1 + f) = 2 atanh s, and 2 s = f - s f. For |s| <= 3 - sqrt(8): 1.8e-18
  const Value s = f / (f + 2);
  const Value tail = polynomial(
      s * s, {0.6666666666666735, 0.3999999999941282, 0.28571428742752913, 0.22222198538693644,
              0.18183566016441674, 0.15314009093283318, 0.1479635203838859});
  // Through i32, because x86 converts vectors of i64 only with AVX-512.
  const Value steps = convert(convert(bits_of(shift) >> 32, int32), float64);
  return {fma(steps, -0x1p-20, select(is_denormal, -54, x.like(0))),
          fma(s, fma(s * s, tail, -f), f)};
}

/// `of_two` and `of_e` are the logarithms of those numbers, to the base that is wanted.
Value log(Value x, Precise of_two, double of_e) {
  const auto [exponent, rest] = log_parts(x);
  return with_log_limits(x, fma(exponent, of_two.high, fma(rest, of_e, exponent * of_two.low)));
}

Value log1p(Value x) {
  const Value sum = x + 1;
  const auto [exponent, rest] = log_parts(sum);
  const Value lost = fma(exponent, kLn2.low, (x - (sum - 1)) / sum);
  return select(x == 0, x, with_log_limits(sum, fma(exponent, ln2, rest + lost)));
}

/// Three parts of pi/2 reduce arguments up to here; the C library takes the rest.
constexpr double kTrigLimit = 0x1p30;

Value periodic(LibraryFunction function, Value x) {
  const Value sum = fma(x, 2 / std::numbers::pi, kRounder);
  Value r = x;
  // The parts are all positive, so that -0 stays -0.
  for (const double part : {0x1.921fb54442d18p0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107})
    r = fma(sum - kRounder, -part, r);
  // |r| <= pi/4: 6.8e-18 and 3.8e-18
  const Value sin = r * polynomial(r * r, {1, -0.16666666666666632, 0.008333333333322384,
                                           -0.00019841269829788165, 2.7557313686092674e-06,
                                           -2.5050757312656586e-08, 1.5896753877450666e-10});
  const Value cos = polynomial(
      r * r, {1, -0.5, 0.04166666666666647, -0.001388888888886192, 2.4801587284057907e-05,
              -2.755731310857316e-07, 2.0875581093757626e-09, -1.1353232899681628e-11});
  const Value n = function == LibraryFunction::cos ? bits_of(sum) + 1 : bits_of(sum);
  const Value near = bitcast(bits_of(select((n & 1) == 0, sin, cos)) ^ ((n & 2) << 62), float64);
  return call_where(abs(x) > kTrigLimit, function, x, near);
}

}  // namespace

std::optional<Value> inline_f64_math(LibraryFunction function, Value x) {
  switch (function) {
    case LibraryFunction::cos:
    case LibraryFunction::sin: return periodic(function, x);
    case LibraryFunction::erf: return erf(x);
    case LibraryFunction::exp: return exp(x);
    case LibraryFunction::expm1: return expm1(x);
    case LibraryFunction::log: return log(x, kLn2, 1);
    case LibraryFunction::log10: return log(x, kLog10Of2, std::numbers::log10e);
    case LibraryFunction::log1p: return log1p(x);
    case LibraryFunction::log2: return log(x, {1, 0}, std::numbers::log2e);
    case LibraryFunction::tanh: return tanh(x);
    default: return std::nullopt;
  }
}

}  // namespace jit::codegen::cpu
