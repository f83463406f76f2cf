#include "numerics/reference/rules.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace jit::test {
namespace {

using enum Treatment;

constexpr Typing kAny{};
constexpr Typing kNumeric{.bools = refuse};
constexpr Typing kFloating{.bools = to_float, .integers = to_float};
constexpr Typing kBitwise{.floats = refuse};
constexpr Typing kShift{.bools = refuse, .floats = refuse};
constexpr Typing kPredicate{.gives_bool = true};
constexpr Typing kFloatPredicate{.bools = to_float, .integers = to_float, .gives_bool = true};
constexpr Typing kLogical{.integers = to_bool, .floats = to_bool};
constexpr Typing kChoice{.has_condition = true};

// Integers

Wide times(Wide a, Wide b) {
  const std::uint64_t low = static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
  return low;
}

Wide floor_quotient(Wide a, Wide b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Wide power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  return times(power(times(base, base), exponent / 2), exponent % 2 == 1 ? base : 1);
}

Wide shift_count(Operands<Wide> x) {
  return x.b < 0 || x.b > width_of(x.dtype) ? width_of(x.dtype) : x.b;
}

// Floats

bool is_nan(double x) { return std::isnan(x); }
bool is_nan(Wide) { return false; }

template <class T>
bool precedes(T a, T b) {
  const auto negative = [](T x) { return std::signbit(static_cast<double>(x)); };
  return a < b || (a == b && negative(a) && !negative(b));
}

template <class T>
T larger(T a, T b) {
  return is_nan(b) || precedes(a, b) ? b : a;
}

template <class T>
T smaller(T a, T b) {
  return is_nan(b) || precedes(b, a) ? b : a;
}

/// The floored quotient and the remainder, with each step rounded as NumPy's are.
std::pair<double, double> divmod(Operands<double> x) {
  const auto rounded = [&](double value) {
    return static_cast<double>(round_to(value, x.dtype == float64 ? float64 : float32));
  };
  if (x.b == 0) return {x.a / x.b, kNan};
  const double rest = std::fmod(x.a, x.b);
  const bool crosses = rest != 0 && (rest < 0) != (x.b < 0);
  const double remainder = rest == 0 ? std::copysign(0.0, x.b) : crosses ? rest + x.b : rest;
  const double near = rounded(rounded(rounded(x.a - rest) / x.b) - (crosses ? 1 : 0));
  if (near == 0) return {std::copysign(0.0, x.a / x.b), rounded(remainder)};
  return {std::floor(near) + (near - std::floor(near) > 0.5 ? 1 : 0), rounded(remainder)};
}

Real log_add_exp(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return kNan;
  if (std::isinf(a) && a == b) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// Each makes the function of one column of the table from an expression in `x`.
#define INTEGERS(...) .on_integers = [](Operands<Wide> x) -> Wide { return __VA_ARGS__; }
#define FLOATS(...) .on_floats = [](Operands<double> x) -> double { return __VA_ARGS__; }
#define BOTH(...) INTEGERS(__VA_ARGS__), FLOATS(__VA_ARGS__)
#define TRUE_VALUE(...) .true_value = [](Operands<Real> x) -> Real { return __VA_ARGS__; }
#define RULE(op, kinds, ...) {.name = #op, .typing = (kinds), __VA_ARGS__}

const std::vector<Rule> kRules{
    RULE(add, kAny, BOTH(x.a + x.b)),
    RULE(subtract, kNumeric, BOTH(x.a - x.b)),
    RULE(multiply, kAny, INTEGERS(times(x.a, x.b)), FLOATS(x.a* x.b)),
    RULE(square, kAny, INTEGERS(times(x.a, x.a)), FLOATS(x.a* x.a)),
    RULE(divide, kFloating, FLOATS(x.a / x.b)),
    RULE(reciprocal, kFloating, FLOATS(1 / x.a)),
    RULE(sqrt, kFloating, FLOATS(std::sqrt(x.a))),
    RULE(floor_divide, kNumeric, INTEGERS(floor_quotient(x.a, x.b)), FLOATS(divmod(x).first)),
    RULE(remainder, kNumeric, INTEGERS(x.b == 0 ? 0 : x.a - floor_quotient(x.a, x.b) * x.b),
         FLOATS(divmod(x).second)),
    RULE(pow, kNumeric, INTEGERS(power(x.a, x.b)), TRUE_VALUE(std::pow(x.a, x.b))),

    RULE(positive, kAny, BOTH(x.a)),
    RULE(negative, kNumeric, BOTH(-x.a)),
    RULE(abs, kAny, INTEGERS(x.a < 0 ? -x.a : x.a), FLOATS(std::abs(x.a))),
    RULE(sign, kAny, BOTH(is_nan(x.a) ? x.a : (x.a > 0) - (x.a < 0))),
    RULE(signbit, kFloatPredicate, FLOATS(std::signbit(x.a))),
    RULE(copysign, kFloating, FLOATS(std::copysign(x.a, x.b))),
    RULE(nextafter, kFloating, FLOATS(next_toward(x.a, x.b, x.dtype))),
    RULE(floor, kAny, INTEGERS(x.a), FLOATS(std::floor(x.a))),
    RULE(ceil, kAny, INTEGERS(x.a), FLOATS(std::ceil(x.a))),
    RULE(trunc, kAny, INTEGERS(x.a), FLOATS(std::trunc(x.a))),
    RULE(round, kAny, INTEGERS(x.a), FLOATS(std::rint(x.a))),

    RULE(maximum, kAny, BOTH(larger(x.a, x.b))),
    RULE(minimum, kAny, BOTH(smaller(x.a, x.b))),
    RULE(clip, kAny, BOTH(smaller(larger(x.a, x.b), x.c))),
    RULE(where, kChoice, BOTH(x.a != 0 ? x.b : x.c)),

    RULE(equal, kPredicate, BOTH(x.a == x.b)),
    RULE(not_equal, kPredicate, BOTH(x.a != x.b)),
    RULE(less, kPredicate, BOTH(x.a < x.b)),
    RULE(less_equal, kPredicate, BOTH(x.a <= x.b)),
    RULE(greater, kPredicate, BOTH(x.a > x.b)),
    RULE(greater_equal, kPredicate, BOTH(x.a >= x.b)),
    RULE(isnan, kPredicate, BOTH(is_nan(x.a))),
    RULE(isinf, kPredicate, BOTH(std::isinf(static_cast<double>(x.a)))),
    RULE(isfinite, kPredicate, BOTH(std::isfinite(static_cast<double>(x.a)))),

    RULE(logical_and, kLogical, INTEGERS(x.a & x.b)),
    RULE(logical_or, kLogical, INTEGERS(x.a | x.b)),
    RULE(logical_xor, kLogical, INTEGERS(x.a ^ x.b)),
    RULE(logical_not, kLogical, INTEGERS(1 - x.a)),
    RULE(bitwise_and, kBitwise, INTEGERS(x.a & x.b)),
    RULE(bitwise_or, kBitwise, INTEGERS(x.a | x.b)),
    RULE(bitwise_xor, kBitwise, INTEGERS(x.a ^ x.b)),
    RULE(bitwise_invert, kBitwise, INTEGERS(x.dtype == bool_ ? 1 - x.a : ~x.a)),
    RULE(bitwise_left_shift, kShift, INTEGERS(times(x.a, Wide{1} << shift_count(x)))),
    RULE(bitwise_right_shift, kShift, INTEGERS(x.a >> shift_count(x))),

    RULE(acos, kFloating, TRUE_VALUE(std::acos(x.a))),
    RULE(acosh, kFloating, TRUE_VALUE(std::acosh(x.a))),
    RULE(asin, kFloating, TRUE_VALUE(std::asin(x.a))),
    RULE(asinh, kFloating, TRUE_VALUE(std::asinh(x.a))),
    RULE(atan, kFloating, TRUE_VALUE(std::atan(x.a))),
    RULE(atan2, kFloating, TRUE_VALUE(std::atan2(x.a, x.b))),
    RULE(atanh, kFloating, TRUE_VALUE(std::atanh(x.a))),
    RULE(cos, kFloating, TRUE_VALUE(std::cos(x.a))),
    RULE(cosh, kFloating, TRUE_VALUE(std::cosh(x.a))),
    RULE(erf, kFloating, TRUE_VALUE(std::erf(x.a))),
    RULE(exp, kFloating, TRUE_VALUE(std::exp(x.a))),
    RULE(expm1, kFloating, TRUE_VALUE(std::expm1(x.a))),
    RULE(hypot, kFloating, TRUE_VALUE(std::hypot(x.a, x.b))),
    RULE(log, kFloating, TRUE_VALUE(std::log(x.a))),
    RULE(log10, kFloating, TRUE_VALUE(std::log10(x.a))),
    RULE(log1p, kFloating, TRUE_VALUE(std::log1p(x.a))),
    RULE(log2, kFloating, TRUE_VALUE(std::log2(x.a))),
    RULE(logaddexp, kFloating, TRUE_VALUE(log_add_exp(x.a, x.b))),
    RULE(rsqrt, kFloating, TRUE_VALUE(1 / std::sqrt(x.a))),
    RULE(sin, kFloating, TRUE_VALUE(std::sin(x.a))),
    RULE(sinh, kFloating, TRUE_VALUE(std::sinh(x.a))),
    RULE(tan, kFloating, TRUE_VALUE(std::tan(x.a))),
    RULE(tanh, kFloating, TRUE_VALUE(std::tanh(x.a))),
};

}  // namespace

const Rule& rule_of(std::string_view name) {
  const auto rule = std::ranges::find(kRules, name, &Rule::name);
  if (rule == kRules.end()) throw std::logic_error("no rule for " + std::string(name));
  return *rule;
}

}  // namespace jit::test
