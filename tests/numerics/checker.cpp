#include "numerics/checker.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace jit::test {
namespace {

/// An infinity counts as the first value past the finite ones, so that it too has a distance.
Real distance(Real a, Real b, DType dtype) {
  const Real limit = highest(dtype) + ulp(highest(dtype), dtype);
  return std::abs(std::clamp(a, -limit, limit) - std::clamp(b, -limit, limit));
}

bool is_close(Real actual, Real truth, Real tolerance, DType dtype, bool may_cancel) {
  if (std::isinf(tolerance)) return true;
  if (std::isnan(actual) || std::isnan(truth)) return std::isnan(actual) && std::isnan(truth);
  const bool same_sign = std::signbit(actual) == std::signbit(truth);
  if (tolerance == 0) return actual == truth && same_sign;
  if (!same_sign && !may_cancel && round_to(truth, dtype) == 0) return false;
  return distance(actual, truth, dtype) <= tolerance;
}

std::string sources_of(std::size_t index, const Ints& shape, const Arrays& operands) {
  std::string text;
  for (const Array& operand : operands) {
    text += "\n  from " + type_of(operand);
    try {
      text += " " + text_of(broadcast(operand, shape).values[index]);
    } catch (const Refused&) {
      text += " as a whole";
    }
  }
  return text;
}

}  // namespace

std::string type_of(const Array& x) {
  if (x.weak) return to_string(x.dtype) + " number";
  return fmt::format("{}[{}]", to_string(x.dtype), fmt::join(x.shape, ", "));
}

std::string text_of(Real x) {
  const auto narrow = static_cast<double>(x);
  return narrow == x ? fmt::format("{}", narrow) : fmt::format("{:.20g}", x);
}

testing::AssertionResult agrees(const Array& actual, const Expected& expected,
                                const Arrays& operands) {
  const Array& truth = expected.truth;
  if (actual.dtype != truth.dtype || actual.shape != truth.shape) {
    return testing::AssertionFailure() << type_of(actual) << " should be " << type_of(truth);
  }

  int wrong = 0;
  std::string first;
  for (std::size_t i = 0; i < truth.values.size(); ++i) {
    const Real value = actual.values[i];
    const Real wanted = truth.values[i];
    const Real tolerance = expected.tolerances.empty() ? 0 : expected.tolerances[i];
    if (is_close(value, wanted, tolerance, truth.dtype, expected.may_cancel) || wrong++ > 0)
      continue;
    first = fmt::format("element {} is {} and should be {}", i, text_of(value), text_of(wanted));
    if (tolerance > 0) {
      const Real unit = ulp(std::min(std::abs(wanted), highest(truth.dtype)), truth.dtype);
      first += fmt::format(", {:.3g} ulp away", distance(value, wanted, truth.dtype) / unit);
    }
    first += sources_of(i, truth.shape, operands);
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " wrong in " << type_of(actual) << ": " << first;
}

std::string dtype_name(const testing::TestParamInfo<DType>& info) { return to_string(info.param); }

}  // namespace jit::test
