#pragma once

#include <optional>

#include "codegen/kernel.h"

namespace jit::codegen::cuda {

/// A reduction over short rows, such as the windows of a pool, as a pointwise kernel over its outer
/// loops. Nothing unless a thread can then take neighbouring rows in packs, as with the channels
/// last. They then share the arithmetic on indices, which costs more than their elements do.
std::optional<Kernel> unroll_rows(const Kernel& kernel);

}  // namespace jit::codegen::cuda
