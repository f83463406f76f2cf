#pragma once

#include <optional>

#include <jit/tensor.h>

// Indexing by tensors of integers. A negative index counts from the end. One that is out of range
// touches no memory, and is an Error by the time that the result is read.

namespace jit {

/// The axes of `indices` take the place of `axis`. Without `axis`, `x` is flattened first.
JIT_API Tensor take(const Operand& x, const Operand& indices, std::optional<Axis> axis = {});

/// `indices` has as many axes as `x`, and the two broadcast on all but `axis`.
JIT_API Tensor take_along_axis(const Operand& x, const Operand& indices, Axis axis = -1);

/// `x`, with `updates` put where `take_along_axis` would read; of equal indices, the last wins.
/// `indices` with one axis runs along `axis`, and so names whole rows, as in `take`. `updates`
/// broadcasts. `axis` may be left out if there is only one.
JIT_API Tensor scatter(const Operand& x, const Operand& indices, const Operand& updates,
                       std::optional<Axis> axis = {});
/// Like `scatter`, but every update is added.
JIT_API Tensor scatter_add(const Operand& x, const Operand& indices, const Operand& updates,
                           std::optional<Axis> axis = {});

/// Adds a last axis of size `classes`, which is 1 at each index and 0 elsewhere.
JIT_API Tensor one_hot(const Operand& indices, const Dim& classes, DType dtype = int64);

}  // namespace jit
