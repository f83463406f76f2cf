#pragma once

#include <string_view>

#include "numerics/reference/bounded.h"
#include "numerics/reference/rearrange.h"

namespace jit::test {

/// What docs/numerics.md says the reduction `name` gives. "sample_var" has a correction of 1.
Expected reduced(std::string_view name, const Array& x, const AxisList& axes,
                 bool keepdims = false);
Expected accumulated(const Array& x, int axis);

/// Whether the order of the elements can change how the reduction `name` rounds.
bool depends_on_order(std::string_view name);

Bounded mean_of(const Line& x, DType dtype);
/// `x` less its mean.
Line centred(Line x, DType dtype);
Bounded sum_of_squares(Line x, DType dtype);

}  // namespace jit::test
