#pragma once

#include "runtime/cpu/matmul/packed.h"
#include "runtime/cpu/matmul/patches.h"

namespace jit::runtime::cpu {

/// Each thread's scratch memory holds a block of b, sums that are not yet in c, and a block of a.
/// Most products touch only the first of these.
inline constexpr std::int64_t kScratchForB = 576 << 10;
inline constexpr std::int64_t kScratchForSums = 512 << 10;
inline constexpr std::int64_t kScratchForA = 3008 << 10;
inline constexpr std::int64_t kScratchBytes = kScratchForB + kScratchForSums + kScratchForA;
/// Patches that are yet to be packed lie at its end.
inline constexpr std::int64_t kScratchForPatches = kScratchForB;

/// The products of one launch. A single column has been transposed into a single row.
struct Product {
  std::int64_t batches;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Source a;
  Source b;
  /// What stands in for a constant.
  const Packed* packed_a = nullptr;
  const Packed* packed_b = nullptr;
  /// The epilogue is quickest on multiples of this.
  std::int64_t granule = 1;
  /// In elements. 0 means n.
  std::int64_t c_row_stride = 0;
  /// What stands in for one of the three matrices, whose `data` is then the images.
  const PatchMatrix* patches = nullptr;

  bool gathers_a() const { return patches != nullptr && patches->role == PatchMatrix::Role::a; }
  bool gathers_b() const { return patches != nullptr && !gathers_a(); }
  std::int64_t c_stride() const { return c_row_stride != 0 ? c_row_stride : n; }
};

/// From one matrix of a batch to the next: in bytes, but in elements for c.
struct BatchAxis {
  std::int64_t size;
  std::int64_t a_stride;
  std::int64_t b_stride;
  std::int64_t c_stride;
};

/// How a product is cut up. A task is one part of the rows by one part of the columns, over one
/// split of k, in one batch. Tasks share nothing, so threads never wait for each other.
struct Blocking {
  // These fix the order of each sum, so they do not depend on the threads.

  /// For a single row whose b lies well, what takes the place of tiles, and its stride.
  RowRoutine row_routine = nullptr;
  std::int64_t line_stride = 0;
  /// The stretch of k that is summed in registers.
  std::int64_t depth = 0;
  /// Splits have sums of their own, which are added up at the end.
  std::int64_t splits = 1;

  /// Whether a is patches that need no gathering.
  bool reads_runs = false;
  bool packs_a = false;
  bool packs_b = false;
  /// Whether tiles fetch the next block of b while they work. If not, each fetches this many bytes
  /// of all the next rows of a.
  bool fetches_b = false;
  std::int64_t a_lookahead = 0;
  /// The columns of one block of b.
  std::int64_t width = 0;
  /// Parts are multiples of these, but for the last: a strip of rows, and a panel or a few.
  std::int64_t row_unit = 1;
  std::int64_t column_unit = 1;
  std::int64_t row_parts = 1;
  std::int64_t column_parts = 1;
};

Blocking choose_blocking(const Product& product, const Routines& routines, int threads);

/// The depth of packed blocks.
std::int64_t block_depth(std::int64_t k, const Routines& routines);
/// The columns of such a block.
std::int64_t block_width(std::int64_t depth, const Routines& routines);
/// How many rows of patches to take at a time.
std::int64_t chunk_rows(std::int64_t row_bytes, std::int64_t row_unit);

}  // namespace jit::runtime::cpu
