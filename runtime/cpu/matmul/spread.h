#pragma once

#include "runtime/cpu/matmul/task.h"

namespace jit::runtime::cpu {

/// Multiplies where c is patches, as in a transposed convolution. The batches are the groups, and
/// `steps` leads from one to the next. The dtype is no half type, and the channels are last.
void spread_product(const Product& product, const Routines& routines, const BatchAxis& steps,
                    std::byte* c, std::int64_t elements, int threads, const Epilogue& epilogue);

}  // namespace jit::runtime::cpu
