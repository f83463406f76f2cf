#pragma once

#include <optional>

#include "codegen/cpu/frame.h"

// The loops of each kind of kernel. Each returns its granule.

namespace jit::codegen::cpu {

int emit_pointwise(Frame& frame);

/// For a pointwise kernel, the loop along which a load that crosses the last one is contiguous.
std::optional<std::size_t> transposed_loop(const Kernel& kernel);
int emit_transposing(Frame& frame, std::size_t across);

/// With lanes along each row.
int emit_rows(Frame& frame);

/// With lanes across the rows: a column reduction or a sweep.
int emit_columns(Frame& frame);

}  // namespace jit::codegen::cpu
