#pragma once

#include "codegen/cpu/machine.h"
#include "codegen/kernel.h"

namespace jit::codegen::cpu {

/// How a kernel's innermost loop is cut into vectors.
struct Tiling {
  /// A power of two, and often several registers' worth: LLVM splits the wide vector into
  /// independent chains, which hide each other's latency.
  int lanes = 1;
  /// Whether a row may end in part of a vector.
  bool is_ragged = true;
  bool may_stream = false;
};

/// In shorter rows, too many cache lines would mix streaming stores with the plain ones at the
/// ends.
inline constexpr std::int64_t kShortestStreamedRow = 512;

Tiling choose_tiling(const Kernel& kernel, const Machine& machine);

}  // namespace jit::codegen::cpu
