#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <jit/tensor.h>

// The manipulation functions of the Python Array API, with NumPy's `pad` and `split`.

namespace jit {

/// One size may be -1, and is worked out. It copies only if no strides give the new shape.
JIT_API Tensor reshape(const Operand& x, const Shape& shape);

// These are views, and copy nothing.

JIT_API Tensor permute_dims(const Operand& x, const Axes& axes);
/// Swaps the last two axes.
JIT_API Tensor matrix_transpose(const Operand& x);
JIT_API Tensor moveaxis(const Operand& x, const Axes& source, const Axes& destination);
/// `axes` are positions in the result.
JIT_API Tensor expand_dims(const Operand& x, const Axes& axes = 0);
/// Drops `axes`, which must have size 1; by default, all that have.
JIT_API Tensor squeeze(const Operand& x, const Axes& axes = {});
JIT_API Tensor flip(const Operand& x, const Axes& axes = {});
JIT_API std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors,
                                             SourceLine where = SourceLine());
JIT_API std::vector<Tensor> unstack(const Operand& x, Axis axis = 0);
/// `split(x, 3)` gives three equal parts, and `split(x, {2, 5})` gives `x[:2]`, `x[2:5]`, `x[5:]`.
JIT_API std::vector<Tensor> split(const Operand& x, const detail::Dims& count_or_cuts,
                                  Axis axis = 0);

// These make new elements.

/// With `{}` for `axis`, the tensors are flattened first.
JIT_API Tensor concat(const std::vector<Tensor>& tensors, std::optional<Axis> axis = 0,
                      SourceLine where = SourceLine());
JIT_API Tensor stack(const std::vector<Tensor>& tensors, Axis axis = 0,
                     SourceLine where = SourceLine());

/// `widths` has a `{before, after}` for each axis, or one for all.
JIT_API Tensor pad(const Operand& x, const std::vector<std::pair<Dim, Dim>>& widths,
                   const Operand& value = 0);
inline Tensor pad(const Operand& x, const Dim& width, const Operand& value = 0) {
  return pad(x, {std::pair(width, width)}, value);
}

/// `shifts` has a size for each of `axes`, or one for all. Without `axes`, it rolls the elements
/// in row-major order.
JIT_API Tensor roll(const Operand& x, const detail::Dims& shifts, const Axes& axes = {});
JIT_API Tensor tile(const Operand& x, const detail::Dims& repetitions);
/// Repeats each element `count` times. Without `axis`, `x` is flattened first.
JIT_API Tensor repeat(const Operand& x, const Dim& count, std::optional<Axis> axis = {});

}  // namespace jit
