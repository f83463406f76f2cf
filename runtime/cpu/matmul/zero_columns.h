#pragma once

#include "runtime/cpu/matmul/routines.h"

// A causal or a padding mask leaves the last columns of a band zero. Skipping them changes no bit
// of a product, provided that what they would meet is finite. Both tests give up on half types, and
// on rows that are not contiguous.

namespace jit::runtime::cpu {

/// At least 1. All later columns are zeros, of either sign.
std::int64_t columns_in_use(Source x, DType dtype, std::int64_t rows, std::int64_t columns);

bool is_known_finite(Source x, DType dtype, std::int64_t rows, std::int64_t columns);

}  // namespace jit::runtime::cpu
