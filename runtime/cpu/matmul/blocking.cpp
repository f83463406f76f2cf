#include "runtime/cpu/matmul/blocking.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

namespace jit::runtime::cpu {
namespace {

std::int64_t knob(const char* name, std::int64_t value) {
  const char* text = std::getenv(name);
  return text ? std::atoll(text) : value;
}

// A block of b stays in the second-level cache, and a tile's rows of a in the first.
const std::int64_t kBlockBytes = knob("BB", 256) << 10;
const std::int64_t kDepthBytes = knob("DB", 2048);
const std::int64_t kDotDepth = knob("DD", 4096);
const std::int64_t kMostPanels = knob("MP", 256);
// So small a matrix stays in the first-level cache as it lies.
const std::int64_t kSmallBytes = knob("SB", 16) << 10;

// One strip of rows reads b once, and so as it lies: a few long rows at a time.
const std::int64_t kStreamedRows = knob("SR", 6);
const std::int64_t kStreamedDepth = knob("SD", 8);
// A few strips would wait for b as long as they work on it, so they fetch the next block meanwhile.
const std::int64_t kThinRows = knob("TR", 128);
const std::int64_t kThinDepth = knob("TD", 64);
const std::int64_t kThinBlockBytes = knob("TB", 128) << 10;
const std::int64_t kMostLookahead = knob("LA", 256);

// Splitting k pays where c is too small to share out. It also adds a level to a very long sum.
constexpr std::int64_t kMostSplitSums = 16 << 10;
constexpr std::int64_t kMostPartialSums = 256 << 10;
constexpr std::int64_t kMostSplits = 256;

// What a task costs beyond its multiply-adds: as many more rows for fetching b, and columns for a.
const double kPackingCost = knob("PC", 12);
const double kReadingCost = knob("RC", 4);
const double kTaskCost = knob("TC", 8192);
// A thread that starts late or runs slowly holds up the rest by about this much of a task.
const double kLateness = knob("LT", 25) / 100.0;

void choose_method(const Product& product, const Routines& routines, Blocking& blocking) {
  const auto& [batches, m, n, k, a, b, packed_a, packed_b] = product;
  const bool widens = is_half(routines.dtype);
  const bool a_is_strided = a.column_stride != routines.element_bytes;
  if (blocking.uses_dots) {
    blocking.depth = kDotDepth;
    blocking.packs_a = widens || a_is_strided;
    blocking.width = round_up(n, routines.panel);
    return;
  }

  const auto is_small = [&](std::int64_t stride) { return std::abs(stride) <= kSmallBytes / k; };
  const bool b_has_rows = b.column_stride == routines.element_bytes;
  const bool b_is_compact =
      is_small(b.row_stride) || std::abs(b.row_stride) <= 2 * routines.panel_bytes;
  const bool b_lies_well = b_has_rows && b_is_compact;
  const bool is_thin = packed_b == nullptr && b_has_rows && !b_is_compact && m <= kThinRows;
  const bool streams = is_thin && m <= kStreamedRows;
  blocking.depth = streams ? kStreamedDepth : is_thin ? kThinDepth : block_depth(k, routines);
  blocking.packs_b = packed_b == nullptr && (widens || !(streams || b_lies_well));
  blocking.fetches_b = is_thin && (!streams || knob("SF", 0));
  const bool a_is_reread = n > 2 * routines.panel && !is_small(a.column_stride);
  blocking.packs_a = packed_a == nullptr && (widens || (a_is_strided && a_is_reread));

  const std::int64_t depth = std::min(k, blocking.depth);
  const std::int64_t panels =
      (is_thin ? kThinBlockBytes : kBlockBytes) / (depth * routines.panel_bytes);
  blocking.width =
      std::min(panels, kMostPanels) * routines.panel / blocking.column_unit * blocking.column_unit;
  if (!a_is_strided || blocking.packs_a) {
    const std::int64_t tiles = divide_up(std::min(n, blocking.width), routines.panel);
    blocking.a_lookahead = std::min(divide_up(depth * routines.sum_bytes, tiles), kMostLookahead);
  }
}

std::int64_t choose_splits(const Product& product, const Routines& routines, std::int64_t depth) {
  if (product.k < kShortestSplitSum) return 1;
  const std::int64_t sums = product.batches * product.m * round_up(product.n, routines.panel);
  if (sums > kMostSplitSums) return 1;
  return std::bit_floor<std::uint64_t>(
      std::min({2 * product.k / kShortestSplitSum, divide_up(product.k, depth),
                kMostPartialSums / sums, kMostSplits}));
}

/// Finds the fewest parts that fit the scratch memory, and then the quickest cut that has no fewer.
void choose_parts(const Product& product, const Routines& routines, int threads,
                  Blocking& blocking) {
  const std::int64_t row_units = divide_up(product.m, blocking.row_unit);
  const std::int64_t column_units = divide_up(product.n, blocking.column_unit);

  // A packed block of a should serve several blocks of b. Otherwise one is a task's worth.
  const std::int64_t row_bytes_limit =
      is_half(routines.dtype)
          ? kScratchForSums / std::min<std::int64_t>(512, row_units * blocking.row_unit)
          : std::numeric_limits<std::int64_t>::max();
  const std::int64_t most_columns =
      std::min(blocking.packs_a && product.m > kStreamedRows ? column_units * blocking.column_unit
                                                             : blocking.width,
               row_bytes_limit / routines.sum_bytes);
  const std::int64_t most_column_units =
      std::min(column_units, most_columns / blocking.column_unit);
  const std::int64_t staged_bytes =
      is_half(routines.dtype) ? most_column_units * blocking.column_unit * routines.sum_bytes
                              : routines.panel_bytes;
  std::int64_t most_rows = kScratchForSums / staged_bytes;
  if (blocking.packs_a) {
    most_rows = std::min(most_rows,
                         kScratchForA / routines.row_stride(std::min(product.k, blocking.depth)));
  }
  const std::int64_t fewest_rows = divide_up(row_units, most_rows / blocking.row_unit);
  const std::int64_t fewest_columns = divide_up(column_units, most_column_units);
  blocking.row_parts = fewest_rows;
  blocking.column_parts = fewest_columns;
  if (threads == 1) return;

  const std::int64_t copies = product.batches * blocking.splits;
  const double k = static_cast<double>(product.k) / static_cast<double>(blocking.splits);
  double best = std::numeric_limits<double>::infinity();
  const auto consider = [&](std::int64_t row_parts, std::int64_t column_parts) {
    const double rows = divide_up(row_units, row_parts) * blocking.row_unit;
    const double columns = divide_up(column_units, column_parts) * blocking.column_unit;
    const double task =
        k * (rows * columns + columns * (blocking.packs_b ? kPackingCost : kReadingCost) +
             rows * (blocking.packs_a ? kPackingCost : kReadingCost));
    const double rounds = divide_up(copies * row_parts * column_parts, threads);
    const double cost = (rounds + kLateness) * (task + kTaskCost);
    if (cost >= best) return;
    best = cost;
    blocking.row_parts = row_parts;
    blocking.column_parts = column_parts;
  };
  const std::int64_t most_row_parts = std::min(row_units, fewest_rows + 4 * threads);
  for (std::int64_t row_parts = fewest_rows; row_parts <= most_row_parts; ++row_parts) {
    const std::int64_t rounds = divide_up(copies * row_parts * fewest_columns, threads);
    for (const int finer : {1, 2, 4})
      consider(row_parts, std::min(column_units, finer * rounds * threads / (copies * row_parts)));
  }
}

}  // namespace

Blocking choose_blocking(const Product& product, const Routines& routines, int threads) {
  Blocking blocking{.uses_dots = uses_dots(product, routines), .column_unit = routines.panel};
  if (!blocking.uses_dots) {
    const Tile* row_tile = routines.row_tile();
    if (product.m == 1 && row_tile != nullptr) blocking.column_unit = row_tile->columns;
    if (product.m > 1)
      blocking.row_unit = routines.tile_for(product.m, std::min(product.n, routines.panel)).rows;
  }
  choose_method(product, routines, blocking);
  blocking.splits = choose_splits(product, routines, blocking.depth);
  choose_parts(product, routines, threads, blocking);
  return blocking;
}

std::int64_t block_depth(std::int64_t k, const Routines& routines) {
  // Equal blocks, whose sums of ones stay exact far beyond 2^24.
  const std::int64_t blocks = divide_up(k * routines.sum_bytes, kDepthBytes);
  return blocks == 1 ? k : round_up(divide_up(k, blocks), 16);
}

}  // namespace jit::runtime::cpu
