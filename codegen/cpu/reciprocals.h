#pragma once

#include "codegen/kernel.h"

namespace jit::codegen::cpu {

/// Where all of a row is divided by something that came from its sum, as in a softmax or a norm,
/// multiplies by the reciprocal instead. That is within a sum's error bound; no other division may
/// change its bits.
Kernel with_reciprocals(Kernel kernel);

}  // namespace jit::codegen::cpu
