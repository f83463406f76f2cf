#pragma once

#include <optional>
#include <span>

#include "base/map_kind.h"
#include "codegen/builder.h"

// From the elementwise ops to the few primitives that a back end spells. The numeric rules of
// docs/numerics.md are implemented here, once for all targets.

namespace jit::codegen {

/// What a target offers the lowering.
struct Lowering {
  /// Whether it may turn `a * b + c` into an FMA.
  bool contracts = false;
  bool converts_to_bf16 = false;
  /// If set, gives a library function as arithmetic, where it can.
  std::optional<Value> (*inline_math)(LibraryFunction, Value, Value) = nullptr;
  /// What a library that runs the matmuls can do to their results.
  bool library_adds_bias = false;
  bool library_has_relu = false;
  /// Whether a quotient of the last index is so slow that it pays to split that loop in any case.
  bool splits_unevenly = false;
};

Value lower_map(MapKind kind, std::span<const Value> operands, DType result,
                const Lowering& lowering);
Value lower_cast(Value x, DType to, const Lowering& lowering);

}  // namespace jit::codegen
