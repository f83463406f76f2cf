#pragma once

#include <limits>

#include "codegen/kernel.h"

namespace jit::codegen::cpu {

/// A pointwise kernel, cut along one loop where the static bounds of its pads and concatenations
/// change. Within a piece they are known, so it neither tests them nor computes what they discard.
struct Pieces {
  static constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();

  struct Piece {
    std::int64_t begin = 0;
    std::int64_t end = kNoEnd;
    /// It has the whole kernel's buffers, loops and accesses.
    Kernel kernel;
  };

  std::size_t loop = 0;
  std::vector<Piece> pieces{};
  /// Of an iota that follows this loop alone, if there are several pieces.
  int access = -1;
};

/// One piece if there is nothing to cut at, or if several would repeat too much code.
Pieces cut_at_bounds(const Kernel& kernel);

}  // namespace jit::codegen::cpu
