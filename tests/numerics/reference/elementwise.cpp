#include "numerics/reference/elementwise.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "numerics/reference/promotion.h"
#include "numerics/reference/rules.h"

namespace jit::test {
namespace {

constexpr int kUlps = 4;

/// The dtype that an op computes in.
DType common_dtype(const Typing& typing, std::span<const Array> operands) {
  if (typing.floats == Treatment::to_bool) return bool_;
  const DType common = promoted(operands);
  const std::array by_kind{typing.bools, typing.integers, typing.floats};
  const Treatment treatment = by_kind.at(static_cast<std::size_t>(kind_of(common)));
  if (treatment == Treatment::refuse) throw Refused("the op is not defined on this kind");
  if (treatment == Treatment::keep) return common;
  return std::ranges::all_of(operands, &Array::weak) ? float64 : float32;
}

template <class T>
Operands<T> as(const Operands<Real>& x) {
  return {static_cast<T>(x.a), static_cast<T>(x.b), static_cast<T>(x.c), x.dtype};
}

/// The error allowed to a maths function around `truth`. Half types compute in f32 and round once.
Real tolerance_at(Real truth, DType dtype) {
  if (truth == 0 || !std::isfinite(truth)) return 0;
  const Real magnitude = std::min(std::abs(truth), highest(dtype));
  if (width_of(dtype) > 16) return kUlps * ulp(magnitude, dtype);
  return kUlps * ulp(magnitude, float32) + ulp(magnitude, dtype) / 2;
}

struct Outcome {
  Real truth;
  Real tolerance = 0;
};

Outcome outcome_of(const Rule& rule, const Operands<Real>& x) {
  if (!is_float(x.dtype)) return {wrap(rule.on_integers(as<Wide>(x)), x.dtype)};
  if (rule.on_floats != nullptr) return {round_to(rule.on_floats(as<double>(x)), x.dtype)};

  if (rule.name == "pow" && (x.b == 2 || (x.b == 3 && width_of(x.dtype) > 16))) {
    const Rule& multiply = rule_of("multiply");
    const Real square = outcome_of(multiply, {x.a, x.a, 0, x.dtype}).truth;
    return x.b == 2 ? Outcome{square} : outcome_of(multiply, {square, x.a, 0, x.dtype});
  }
  const Real truth = rule.true_value(x);
  const auto [least, most] = std::minmax({std::abs(x.a), std::abs(x.b)});
  const bool cancels = rule.name == "logaddexp" && std::abs(truth) < least;
  return {truth, std::max(tolerance_at(truth, x.dtype), cancels ? tolerance_at(most, float64) : 0)};
}

}  // namespace

Expected elementwise(std::string_view name, const Arrays& operands) {
  const Rule& rule = rule_of(name);
  const std::size_t conditions = rule.typing.has_condition ? 1 : 0;
  const bool weak = std::ranges::all_of(operands, &Array::weak);
  DType dtype = common_dtype(rule.typing, std::span(operands).subspan(conditions));
  // A tensor as the condition makes a tensor of two numbers.
  if (conditions > 0 && !weak && operands[1].weak && operands[2].weak && dtype == float64) {
    dtype = float32;
  }

  Ints shape;
  for (const Array& operand : operands) shape = broadcast(shape, operand.shape);
  Arrays ready;
  for (const Array& operand : operands) {
    ready.push_back(broadcast(cast(operand, ready.size() < conditions ? bool_ : dtype), shape));
  }

  Expected expected{{rule.typing.gives_bool ? bool_ : dtype, shape, {}, weak}};
  expected.may_cancel = name == "logaddexp";
  for (std::int64_t i = 0; i < size_of(shape); ++i) {
    const auto element = [&](std::size_t k) { return k < ready.size() ? ready[k].values[i] : 0; };
    const Outcome outcome = outcome_of(rule, {element(0), element(1), element(2), dtype});
    expected.truth.values.push_back(outcome.truth);
    expected.tolerances.push_back(outcome.tolerance);
  }
  return expected;
}

bool is_approximate(std::string_view name) { return rule_of(name).true_value != nullptr; }

}  // namespace jit::test
