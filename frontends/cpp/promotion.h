#pragma once

#include <span>

#include "frontends/cpp/tracer.h"

// How operands come to agree in dtype and shape.

namespace jit::detail {

/// The dtype that a value has once it stands alone: a weak float is f32.
DType firm_dtype(DType dtype, bool is_weak);

/// PyTorch's rules, as docs/numerics.md states them.
DType common_dtype(std::span<const Traced> operands);

Sizes common_shape(Trace& trace, std::span<const Traced> operands);

/// The index map that broadcasts `from` to `to`. Fails if there is none.
Sizes broadcast_map(Assumptions& sizes, const Sizes& from, const Sizes& to, SourceLine where);
Traced broadcast(Trace& trace, const Traced& x, const Sizes& shape);

/// Promotes and broadcasts the operands, and applies `kind`.
Traced apply_map(Trace& trace, MapKind kind, std::vector<Traced> operands);

}  // namespace jit::detail
