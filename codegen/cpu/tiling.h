#pragma once

#include "codegen/cpu/strips.h"

namespace jit::codegen::cpu {

/// In shorter lines that are not whole vectors, too many cache lines would mix streaming stores
/// with the plain ones at the ends.
inline constexpr std::int64_t kShortestStreamedLine = 512;

/// How many elements of `loop` make a vector: a power of two, and often several registers' worth.
/// LLVM splits the wide vector into independent chains, which hide each other's latency.
int choose_lanes(const Kernel& kernel, const Machine& machine, std::size_t loop);

/// The lanes that take a line across rows in one strip, if it is a few registers of floats and its
/// ragged end needs no mask. That saves more steps than the idle lanes cost.
std::optional<int> lanes_for_one_strip(const Kernel& kernel, const Machine& machine);

/// A store of every element to its own place.
inline bool is_plain(const Kernel::Store& store) {
  return !store.is_per_row && store.offset < 0 && store.condition < 0;
}

/// Whether the plain stores bypass the cache, with lanes along the last loop. It is the constant
/// false if they never will. Strips must then be aligned: by `aligned`, or of themselves.
llvm::Value* streams(Frame& frame, int lanes);

/// Whether each line of a dense access starts at a multiple of `lanes`.
llvm::Value* lines_are_aligned(Frame& frame, int lanes);

/// Makes the strips of the line at the position `line_start` fit for streaming.
Cut aligned(Frame& frame, const Cut& cut, llvm::Value* line_start, llvm::Value* streaming);

}  // namespace jit::codegen::cpu
