#pragma once

#include <optional>

#include "codegen/cpu/frame.h"

namespace jit::codegen::cpu {

/// A kernel whose rows are too short to fill lanes, such as windows, with its loops in the order
/// that `emit_short_rows` wants: the lanes lie along the last outer one.
struct ShortRows {
  int lanes;
  /// Whether the stores of the last loop's steps go out together, as one vector.
  bool interleaves;
  /// How many positions of the function's range make a row.
  int positions_per_row;
  Kernel kernel;
};

/// A body of more instructions is emitted only once.
inline constexpr std::size_t kLargestRepeatedBody = 96;

/// Nothing if another emitter suits the kernel better.
std::optional<ShortRows> as_short_rows(Kernel kernel, const Machine& machine);

/// Returns the granule.
int emit_short_rows(Frame& frame, const ShortRows& rows);

}  // namespace jit::codegen::cpu
