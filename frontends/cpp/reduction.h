#pragma once

#include "frontends/cpp/axes.h"
#include "frontends/cpp/tracer.h"

namespace jit::detail {

/// For formulas: the bare reduction, in the dtype of `x`, and over no elements the identity.
Tensor reduce(MapKind kind, const Tensor& x, const AxisList& sorted_axes, bool keepdims);

/// How many elements each result of a reduction stands for, as a number.
Tensor count_along(const Tensor& x, const AxisList& axes);

}  // namespace jit::detail
