#pragma once

#include <span>

#include "frontends/cpp/tracer.h"

// How operands come to agree in dtype and shape.

namespace jit::detail {

/// The dtype that a value has once it stands alone: a weak float is f32.
DType firm_dtype(DType dtype, bool is_weak);

/// PyTorch's rules, as docs/numerics.md states them.
DType common_dtype(std::span<const Traced> operands);
DType common_dtype(std::span<const Tensor> tensors);

/// What a function on the reals returns for this dtype.
inline DType real_dtype(DType dtype) { return is_float(dtype) ? dtype : float32; }
/// What sums and formulas are computed in, before they round once.
inline DType working_dtype(DType dtype) { return is_half(dtype) ? float32 : dtype; }

/// Widens `result` so that `shape` broadcasts to it too. False if it cannot.
bool broadcast_with(Assumptions& sizes, Sizes& result, const Sizes& shape, SourceLine where);
Sizes common_shape(Trace& trace, std::span<const Traced> operands);

/// The index map that broadcasts `from` to `to`. Fails if there is none.
Sizes broadcast_map(Assumptions& sizes, const Sizes& from, const Sizes& to, SourceLine where);
Traced broadcast(Trace& trace, const Traced& x, const Sizes& shape);

/// Promotes and broadcasts the operands, and applies `kind`.
Traced apply_map(Trace& trace, MapKind kind, std::vector<Traced> operands);

}  // namespace jit::detail
