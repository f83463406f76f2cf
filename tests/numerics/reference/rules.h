#pragma once

#include <string_view>

#include "numerics/reference/number.h"

namespace jit::test {

/// What an op does with operands that promote to some kind.
enum class Treatment { keep, to_float, to_bool, refuse };

struct Typing {
  Treatment bools = Treatment::keep;
  Treatment integers = Treatment::keep;
  Treatment floats = Treatment::keep;
  bool gives_bool = false;
  /// The first operand is a condition, and takes no part in promotion.
  bool has_condition = false;
};

/// One element of each operand, after promotion to `dtype`.
template <class T>
struct Operands {
  T a, b, c;
  DType dtype;
};

/// The meaning of one elementwise op.
struct Rule {
  std::string_view name;
  Typing typing;
  /// For bools too. The result is then wrapped.
  Wide (*on_integers)(Operands<Wide>) = nullptr;
  /// The result is then rounded. For arithmetic, f64 has enough bits that rounding twice is safe.
  double (*on_floats)(Operands<double>) = nullptr;
  /// In place of `on_floats`, for a function that is held to 4 ulp.
  Real (*true_value)(Operands<Real>) = nullptr;
};

const Rule& rule_of(std::string_view name);

}  // namespace jit::test
