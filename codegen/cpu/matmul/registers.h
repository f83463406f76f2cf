#pragma once

#include "base/dtypes.h"
#include "codegen/cpu/machine.h"

namespace jit::codegen::cpu {

/// The vector registers that matmul tiles are shaped for.
struct Registers {
  /// The machine's, unless FUSEJIT_MATMUL_TILES names others. LLVM then splits or spills what does
  /// not fit, which tests their shapes anywhere.
  static Registers of(const Machine& machine);

  int lanes(DType sum) const { return bytes / static_cast<int>(itemsize(sum)); }
  /// The main tile's sums fill three quarters of the registers. The rest hold a row of b, an
  /// element of a, and without FMA their product.
  int tile_vectors() const { return count / 8; }
  int tile_rows() const { return (count - tile_vectors() - 2) / tile_vectors(); }
  int panel_bytes() const { return tile_vectors() * bytes; }
  int panel(DType sum) const { return tile_vectors() * lanes(sum); }

  int bytes;
  int count;
  bool has_fma;
};

}  // namespace jit::codegen::cpu
