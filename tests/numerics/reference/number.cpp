#include "numerics/reference/number.h"

#include <algorithm>
#include <cmath>

namespace jit::test {
namespace {

struct Format {
  Kind kind;
  int width;
  /// The bits of the magnitude of an integer, or of the significand of a float.
  int digits;

  int max_exponent() const { return (1 << (width - digits - 1)) - 1; }
  int min_exponent() const { return 1 - max_exponent(); }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << (width - 1); }
  std::uint64_t exponent_unit() const { return std::uint64_t{1} << (digits - 1); }
  std::uint64_t infinity() const { return sign_bit() - exponent_unit(); }
};

/// In the order of kDTypes.
constexpr std::array<Format, kDTypes.size()> kFormats{{
    {Kind::boolean, 8, 1},
    {Kind::integer, 8, 7},
    {Kind::integer, 16, 15},
    {Kind::integer, 32, 31},
    {Kind::integer, 64, 63},
    {Kind::integer, 8, 8},
    {Kind::integer, 16, 16},
    {Kind::integer, 32, 32},
    {Kind::integer, 64, 64},
    {Kind::floating, 16, 11},
    {Kind::floating, 16, 8},
    {Kind::floating, 32, 24},
    {Kind::floating, 64, 53},
}};

const Format& format_of(DType dtype) { return kFormats.at(static_cast<std::size_t>(dtype)); }

int exponent_of(Real x, const Format& format) {
  return x == 0 ? format.min_exponent() : std::max(std::ilogb(x), format.min_exponent());
}

/// Beyond the exponents of f64.
constexpr int kReach = 1100;

/// 2^n. A table, because the sweeps would spend most of their time in ldexp.
Real two_to(int n) {
  static const auto powers = [] {
    std::array<Real, 2 * kReach + 1> table{};
    for (int i = -kReach; i <= kReach; ++i) table[i + kReach] = std::ldexp(Real{1}, i);
    return table;
  }();
  return std::abs(n) <= kReach ? powers[n + kReach] : std::ldexp(Real{1}, n);
}

}  // namespace

Kind kind_of(DType dtype) { return format_of(dtype).kind; }
int width_of(DType dtype) { return format_of(dtype).width; }
int precision_of(DType dtype) { return format_of(dtype).digits; }

Real highest(DType dtype) {
  const Format& format = format_of(dtype);
  if (!is_float(dtype)) return two_to(format.digits) - 1;
  return (2 - two_to(1 - format.digits)) * two_to(format.max_exponent());
}

Real lowest(DType dtype) {
  const Format& format = format_of(dtype);
  if (is_float(dtype)) return -highest(dtype);
  return format.digits == format.width - 1 ? -highest(dtype) - 1 : 0;
}

Real ulp(Real x, DType dtype) {
  const Format& format = format_of(dtype);
  return two_to(exponent_of(x, format) + 1 - format.digits);
}

Real round_to(Real x, DType dtype) {
  if (!std::isfinite(x)) return x;
  const Real unit = ulp(x, dtype);
  const Real rounded = std::rint(x / unit) * unit;
  return std::abs(rounded) > highest(dtype) ? x * kInf : rounded;
}

Real next_toward(Real x, Real target, DType dtype) {
  if (std::isnan(x) || std::isnan(target)) return kNan;
  if (x == target) return target;
  if (x == 0) return std::copysign(ulp(0, dtype), target);
  const bool outward = (x < target) == (x > 0);
  return decode(outward ? encode(x, dtype) + 1 : encode(x, dtype) - 1, dtype);
}

Real wrap(Wide x, DType dtype) {
  if (dtype == bool_) return x != 0;
  const Wide modulus = Wide{1} << width_of(dtype);
  const Wide residue = x & (modulus - 1);
  return static_cast<Real>(residue > static_cast<Wide>(highest(dtype)) ? residue - modulus
                                                                       : residue);
}

Real cast(Real x, DType from, DType to) {
  if (from == to) return x;
  if (to == bool_) return x != 0;
  if (is_float(to)) return round_to(x, to);
  if (is_float(from)) x = std::isnan(x) ? 0 : std::clamp(x, lowest(to), highest(to));
  return wrap(static_cast<Wide>(x), to);
}

std::uint64_t encode(Real x, DType dtype) {
  if (!is_float(dtype)) return static_cast<std::uint64_t>(static_cast<Wide>(x));
  const Format& format = format_of(dtype);
  const std::uint64_t sign = std::signbit(x) ? format.sign_bit() : 0;
  if (std::isnan(x)) return sign | format.infinity() | format.exponent_unit() / 2;
  if (std::isinf(x)) return sign | format.infinity();
  // The leading one of a normal significand carries into the exponent.
  const auto significand = static_cast<std::uint64_t>(std::abs(x) / ulp(x, dtype));
  const int exponent = exponent_of(x, format) - format.min_exponent();
  return sign | (exponent * format.exponent_unit() + significand);
}

Real decode(std::uint64_t bits, DType dtype) {
  // A bool keeps its whole byte, so that one that is neither 0 nor 1 fails its check.
  if (!is_float(dtype)) return wrap(bits, dtype == bool_ ? uint8 : dtype);
  const Format& format = format_of(dtype);
  const Real sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  const std::uint64_t magnitude = bits & (format.sign_bit() - 1);
  if (magnitude > format.infinity()) return std::copysign(Real{kNan}, sign);
  if (magnitude == format.infinity()) return sign * kInf;
  const int exponent = std::max(static_cast<int>(magnitude >> (format.digits - 1)) - 1, 0);
  const auto significand = static_cast<Real>(magnitude - exponent * format.exponent_unit());
  return sign * significand * two_to(exponent + format.min_exponent() + 1 - format.digits);
}

}  // namespace jit::test
