#pragma once

#include <optional>

#include <jit/tensor.h>

// The reductions of the Python Array API. They run over all axes unless `axes` names some, and
// drop those axes unless `keepdims` leaves them with size 1.

namespace jit {

/// Bools and signed integers give i64, and unsigned ones u64. With `dtype`, `x` is cast to it
/// first.
JIT_API Tensor sum(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor sum(const Operand& x, const Axes& axes, DType dtype, detail::Flag keepdims = false);
JIT_API Tensor prod(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor prod(const Operand& x, const Axes& axes, DType dtype, detail::Flag keepdims = false);

/// These give f32 for integers and bools. `var` divides by the count less `correction`.
JIT_API Tensor mean(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor var(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor var(const Operand& x, const Axes& axes, detail::Real correction,
                   detail::Flag keepdims = false);
JIT_API Tensor std(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor std(const Operand& x, const Axes& axes, detail::Real correction,
                   detail::Flag keepdims = false);

/// NaN wins, and an empty axis is an error.
JIT_API Tensor max(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor min(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
/// The first position of `max` or `min`, as i64, counted over `axes` in row-major order.
JIT_API Tensor argmax(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor argmin(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);

JIT_API Tensor any(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);
JIT_API Tensor all(const Operand& x, const Axes& axes = {}, detail::Flag keepdims = false);

/// `axis` may be left out if there is only one. `include_initial` puts a zero first. The dtype is
/// as for `sum`.
JIT_API Tensor cumulative_sum(const Operand& x, std::optional<Axis> axis = {},
                              std::optional<DType> dtype = {},
                              detail::Flag include_initial = false);

}  // namespace jit
