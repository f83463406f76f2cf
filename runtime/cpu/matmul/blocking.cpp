#include "runtime/cpu/matmul/blocking.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <optional>

#include "runtime/cpu/matmul/patch_runs.h"

namespace jit::runtime::cpu {
namespace {

// A block of b stays in the second-level cache, and a strip of a in the first. The block is wide
// enough to repay fetching the strip.
constexpr std::int64_t kBlockBytes = 256 << 10;
constexpr std::int64_t kFewestPanels = 8;
constexpr std::int64_t kMostPanels = 256;
// So small a matrix stays in the first-level cache as it lies.
constexpr std::int64_t kSmallBytes = 16 << 10;
// So large a matrix comes from memory, and is worth transposing even for a tile or two.
constexpr std::int64_t kLargeElements = 2 << 20;
constexpr std::int64_t kFewRows = 128;
// With too few tiles for each to fetch a row of the next strip, they share the start of each row.
// Once under way, the processor keeps ahead by itself.
constexpr std::int64_t kMostLookahead = 256;

// A few strips would wait for b as long as they work on it, so they fetch the next block meanwhile.
constexpr std::int64_t kThinRows = 48;
constexpr std::int64_t kThinDepth = 64;
constexpr std::int64_t kThinBlockBytes = 128 << 10;
// Packed weights come from memory, which even many strips notice.
constexpr std::int64_t kFetchingRows = 400;
// One strip reads b once, and so as it lies: a few long rows at a time.
constexpr std::int64_t kStreamedDepth = 8;
// A chunk of patches shares the second-level cache with a block of b.
constexpr std::int64_t kChunkBytes = 72 << 10;
// For a single row, the block of a or of c that stays in cache.
constexpr std::int64_t kRowBlock = 4096;

// Splitting k pays where c is too small to share out. It also adds a level to a very long sum.
constexpr std::int64_t kMostSplitSums = 16 << 10;
constexpr std::int64_t kMostPartialSums = 256 << 10;
constexpr std::int64_t kMostSplits = 256;
constexpr std::int64_t kLeastSplitWork = 32 << 10;

// Parts end where a vector of the epilogue does, if it is no longer than this.
constexpr std::int64_t kWidestUnit = 128;
// A task of half types keeps its sums aside, and is about square.
constexpr std::int64_t kStagedRows = 256;

// What a task costs beyond its multiply-adds: as many more rows for fetching b, and columns for a.
constexpr double kPackingCost = 12;
constexpr double kReadingCost = 4;
// Each row of b starts with a wait for memory, unless it was fetched ahead while packing.
constexpr double kPackedRowCost = 256;
constexpr double kStreamedRowCost = 2048;
constexpr double kTaskCost = 8192;
// A thread that starts late or runs slowly holds up the rest by about this much of a task.
constexpr double kLateness = 0.25;

/// Processors whose panels are wider than a cache line have larger caches too.
std::int64_t block_bytes(const Routines& routines) {
  return routines.panel_bytes > kCacheLine ? 2 * kBlockBytes : kBlockBytes;
}

std::int64_t width_within(std::int64_t bytes, std::int64_t depth, const Routines& routines) {
  return std::min(bytes / (depth * routines.panel_bytes), kMostPanels) * routines.panel;
}

std::optional<Blocking> by_rows(const Product& product, const Routines& routines) {
  const Source& b = product.b;
  const bool has_columns = b.row_stride == routines.element_bytes;
  if (product.patches != nullptr) return {};
  if (product.m > 1 || (!has_columns && b.column_stride != routines.element_bytes)) return {};
  const RowRoutine dots = product.n == 1 ? routines.single_dot : routines.dots;
  return Blocking{
      .row_routine = has_columns ? dots : routines.axpys,
      .line_stride = has_columns ? b.column_stride : b.row_stride,
      .depth = has_columns ? kRowBlock : kShortestSplitSum / 2,
      .packs_a = is_half(routines.dtype) || product.a.column_stride != routines.element_bytes,
      .width = kRowBlock};
}

Blocking by_tiles(const Product& product, const Routines& routines) {
  const auto& [batches, m, n, k, a, b, packed_a, packed_b, granule, c_row_stride, patches] =
      product;
  const auto is_small = [&](std::int64_t stride) {
    return k <= kSmallBytes && k * std::abs(stride) <= kSmallBytes;
  };
  const bool widens = is_half(routines.dtype);
  const bool a_has_rows = a.column_stride == routines.element_bytes;
  const bool b_has_rows = b.column_stride == routines.element_bytes && b.row_stride > 0;
  const bool b_is_compact = is_small(b.row_stride) || b.row_stride <= 2 * routines.panel_bytes;

  Blocking blocking{.row_unit = routines.tile_for(m, std::min(n, routines.panel)).rows};
  const bool is_thin =
      packed_b == nullptr && patches == nullptr && b_has_rows && !b_is_compact && m <= kThinRows;
  const bool streams = is_thin && m <= blocking.row_unit;
  blocking.depth = streams ? kStreamedDepth : is_thin ? kThinDepth : block_depth(k, routines);
  const bool waits_for_b =
      packed_b != nullptr && m <= kFetchingRows && k * n * routines.sum_bytes > kBlockBytes;
  blocking.fetches_b = (is_thin && !streams) || waits_for_b;
  blocking.packs_b = packed_b == nullptr &&
                     (widens || product.gathers_b() || !b_has_rows || !(streams || b_is_compact));
  const bool a_repays = !is_small(a.column_stride) &&
                        (n > 2 * routines.panel || (m > kFewRows && m * k > kLargeElements));
  blocking.reads_runs = patches != nullptr && PatchRuns::suit(*patches);
  blocking.packs_a =
      packed_a == nullptr && !product.gathers_a() && (widens || (!a_has_rows && a_repays));

  const std::int64_t depth = std::min(k, blocking.depth);
  blocking.width = width_within(
      is_thin || (waits_for_b && m <= kThinRows) ? kThinBlockBytes : block_bytes(routines), depth,
      routines);
  const std::int64_t tiles = routines.whole_panels(routines.padded(n));
  if (m > blocking.row_unit && tiles < blocking.row_unit && a_has_rows && !product.gathers_a())
    blocking.a_lookahead = std::min(divide_up(depth * routines.sum_bytes, tiles), kMostLookahead);
  return blocking;
}

/// A power of two.
std::int64_t count_splits(const Product& product, const Routines& routines, std::int64_t depth) {
  const std::int64_t sums = product.batches * product.m * routines.padded(product.n);
  if (product.k < kShortestSplitSum || sums > kMostSplitSums) return 1;
  const std::int64_t work = product.m * product.n * product.k;
  return std::bit_floor<std::uint64_t>(
      std::min({2 * product.k / kShortestSplitSum, divide_up(product.k, depth),
                divide_up(work, kLeastSplitWork), kMostPartialSums / sums, kMostSplits}));
}

/// The fewest parts whose tasks fit the caches and the scratch memory.
void cut_to_fit(const Product& product, const Routines& routines, Blocking& blocking) {
  // A packed block of a should serve several blocks of b. Otherwise one is a task's worth.
  const bool shares_a = blocking.packs_a && product.m > blocking.row_unit;
  std::int64_t columns =
      routines.padded(shares_a ? product.n : std::min(product.n, blocking.width));
  std::int64_t staged_bytes = routines.panel_bytes;
  if (is_half(routines.dtype)) {
    const std::int64_t rows = std::min(round_up(product.m, blocking.row_unit), kStagedRows);
    columns = std::min(
        columns, round_down(kScratchForSums / (rows * routines.sum_bytes), blocking.column_unit));
    staged_bytes = columns * routines.sum_bytes;
  }
  if (columns < product.n) blocking.column_parts = divide_up(product.n, columns);
  if (product.m <= blocking.row_unit) return;

  std::int64_t rows = kScratchForSums / staged_bytes;
  const std::int64_t room = kScratchForA - (product.patches != nullptr ? kScratchForPatches : 0);
  if (blocking.packs_a)
    rows = std::min(rows, room / routines.row_stride(std::min(product.k, blocking.depth)));
  if (rows < product.m)
    blocking.row_parts = divide_up(product.m, round_down(rows, blocking.row_unit));
}

/// Cuts further, as long as evening out the threads gains more than the repeated packing costs.
void cut_to_share(const Product& product, int threads, Blocking& blocking) {
  const std::int64_t strips = divide_up(product.m, blocking.row_unit);
  const std::int64_t groups = divide_up(product.n, blocking.column_unit);
  const std::int64_t copies = product.batches * blocking.splits;
  const double k = static_cast<double>(product.k) / static_cast<double>(blocking.splits);
  const double row_cost = strips == 1 ? kStreamedRowCost : kPackedRowCost;
  const bool copies_a = blocking.packs_a || (product.gathers_a() && !blocking.reads_runs);

  double best = std::numeric_limits<double>::infinity();
  const auto consider = [&](std::int64_t row_parts, std::int64_t column_parts) {
    const double rows = divide_up(strips, row_parts) * blocking.row_unit;
    const double columns = divide_up(groups, column_parts) * blocking.column_unit;
    const double fetching = columns * (blocking.packs_b ? kPackingCost : kReadingCost) +
                            rows * (copies_a ? kPackingCost : kReadingCost) + row_cost;
    const double rounds = divide_up(copies * row_parts * column_parts, threads);
    const double cost = (rounds + kLateness) * (k * (rows * columns + fetching) + kTaskCost);
    if (cost >= best) return;
    best = cost;
    blocking.row_parts = row_parts;
    blocking.column_parts = column_parts;
  };
  const std::int64_t fewest_column_parts = blocking.column_parts;
  const std::int64_t most_row_parts = std::min(strips, blocking.row_parts + 2 * threads);
  for (std::int64_t row_parts = blocking.row_parts; row_parts <= most_row_parts; ++row_parts) {
    // The columns fill up the rounds, in each of which every thread has one task.
    const std::int64_t rounds = divide_up(copies * row_parts * fewest_column_parts, threads);
    for (const int finer : {1, 2, 4})
      consider(row_parts, std::min(groups, finer * rounds * threads / (copies * row_parts)));
  }
}

}  // namespace

Blocking choose_blocking(const Product& product, const Routines& routines, int threads) {
  const std::optional<Blocking> rows = by_rows(product, routines);
  Blocking blocking = rows ? *rows : by_tiles(product, routines);
  blocking.column_unit = routines.panel;
  if (product.granule > routines.panel &&
      product.granule <= std::min({blocking.width, product.n / 8, kWidestUnit})) {
    blocking.column_unit = routines.padded(product.granule);
    blocking.width = round_down(blocking.width, blocking.column_unit);
  }
  blocking.splits = count_splits(product, routines, blocking.depth);
  cut_to_fit(product, routines, blocking);
  if (threads > 1) cut_to_share(product, threads, blocking);
  return blocking;
}

std::int64_t block_depth(std::int64_t k, const Routines& routines) {
  const std::int64_t deepest =
      std::min(kMostDepth, block_bytes(routines) / (kFewestPanels * routines.panel_bytes));
  // Equal blocks, whose sums of ones stay exact far beyond 2^24.
  const std::int64_t blocks = divide_up(k, deepest);
  return blocks == 1 ? k : round_up(divide_up(k, blocks), 16);
}

std::int64_t block_width(std::int64_t depth, const Routines& routines) {
  return width_within(block_bytes(routines), depth, routines);
}

std::int64_t chunk_rows(std::int64_t row_bytes, std::int64_t row_unit) {
  return std::max(round_down(kChunkBytes / row_bytes, row_unit), row_unit);
}

}  // namespace jit::runtime::cpu
