#pragma once

#include <optional>
#include <span>

#include "base/map_kind.h"
#include "base/scalar.h"

namespace jit::passes {

/// The value of an op on constants, for the ops that every target computes to the same bits. The
/// rest, such as `exp`, are left to the kernel, which computes them once outside its loops: folding
/// them here would make a constant and an equal input give different answers.
std::optional<Scalar> fold(MapKind kind, std::span<const Scalar> operands, DType result);

}  // namespace jit::passes
