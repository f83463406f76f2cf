#pragma once

#include <string>

#include <gtest/gtest.h>

#include "numerics/reference/array.h"

namespace jit::test {

/// "f32[2, 3]"
std::string type_of(const Array& x);
/// With enough digits to tell any two values of a dtype apart.
std::string text_of(Real x);

/// Compares dtype, shape, values and the sign of zero; any NaN equals any NaN. A failure cites the
/// elements of `operands` that the first wrong element came from.
testing::AssertionResult agrees(const Array& actual, const Expected& expected,
                                const Arrays& operands = {});

inline testing::AssertionResult same(const Array& actual, const Array& expected,
                                     const Arrays& operands = {}) {
  return agrees(actual, Expected{expected}, operands);
}

/// Names the instances of a test that is parameterised by dtype.
std::string dtype_name(const testing::TestParamInfo<DType>& info);

}  // namespace jit::test
