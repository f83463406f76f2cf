#pragma once

#include <jit/tensor.h>

// For formulas: reading a tensor at other places along one axis. The places are a vector, whose
// length the axis gets, and count in elements. Those beyond an end are moved to it. The axis must
// not be empty. Both are differentiable by `x`.

namespace jit::detail {

/// `positions` are whole numbers of any dtype.
Tensor sample_at(const Tensor& x, int axis, const Tensor& positions);

/// Interpolates linearly, in the dtype of `x`. `coordinates` are floats.
Tensor sample_between(const Tensor& x, int axis, const Tensor& coordinates);

}  // namespace jit::detail
