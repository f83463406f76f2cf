#include "runtime/cpu/matmul/band_layout.h"

#include <numeric>
#include <utility>

#include "runtime/cpu/thread_pool.h"
#include "runtime/plan/routines.h"

namespace jit::runtime::cpu {
namespace {

// A band stays in the second-level cache if it can, but has rows enough to repay a pass over the
// keys and values, unless even these would be very large.
constexpr std::int64_t kBandBytes = 256 << 10;
constexpr std::int64_t kRowsThatRepay = 96;
constexpr std::int64_t kMostBandBytes = 8 << 20;
// Whole strips, for tiles of any height.
constexpr std::int64_t kRowUnit = 12;
constexpr std::int64_t kBandsPerThread = 4;
constexpr std::int64_t kFewestTasks = 16;

}  // namespace

BandLayout::BandLayout(const Plan& plan, const Binding::Launch& launch)
    : threads(threads_for(shares_of(launch.bytes, launch.flops))), rows(launch.rows) {
  std::int64_t row_bytes = 0;
  for (const int buffer : launch.plan->band.buffers) {
    buffers.emplace_back(launch.row_length * itemsize(plan.buffers[buffer].dtype), 0);
    row_bytes += buffers.back().first;
  }
  if (rows == 0) return;
  cut(launch, row_bytes);

  const std::int64_t most_rows = bands_per_matrix == 1
                                     ? matrices_per_band * matrix_rows
                                     : round_up(divide_up(matrix_rows, bands_per_matrix), kRowUnit);
  stages.resize(launch.stages.size());
  for (const bool sums : {true, false}) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      const Binding::Launch& stage = launch.stages[i];
      if (stage.matmul && stage.plan->sums_rows == sums)
        stages[i] = place(*stage.matmul, sums, most_rows, plan.panel_bytes);
    }
    if (sums && parts > 1) total_bytes = worker_bytes;
  }
  for (auto& [bytes, start] : buffers) start = reserve(most_rows, bytes);
}

BandLayout::Places BandLayout::place(const Matmul<std::int64_t>& matmul, bool sums,
                                     std::int64_t most_rows, std::int64_t panel_bytes) {
  const std::int64_t m = sums ? matmul.m : std::min(matmul.m, most_rows);
  const std::int64_t k = sums ? std::min(matmul.k, most_rows) : matmul.k;
  const std::int64_t depth = std::min(k, kBandDepth);
  const std::int64_t sum_bytes = itemsize(sum_dtype(matmul.dtype));
  const std::int64_t panels = divide_up(matmul.n * sum_bytes, panel_bytes);
  return {
      .a = reserve(is_half(matmul.dtype) ? m : 1, depth * sum_bytes + panel_bytes + 2 * kCacheLine),
      .b = reserve(divide_up(k, kBandDepth) * panels, depth * panel_bytes + kCacheLine),
      .sums = reserve(m, panels * panel_bytes)};
}

void BandLayout::cut(const Binding::Launch& launch, std::int64_t row_bytes) {
  std::int64_t shortest = rows;
  std::int64_t shortest_sum = rows;
  for (const Binding::Launch& stage : launch.stages) {
    if (!stage.matmul) continue;
    if (stage.plan->sums_rows) {
      sums_rows = true;
      matrix_rows = std::lcm(matrix_rows, stage.matmul->k);
      shortest_sum = std::min(shortest_sum, stage.matmul->k);
    } else {
      shortest = std::min(shortest, stage.matmul->m);
    }
  }
  if (!sums_rows) matrix_rows = shortest;

  const std::int64_t matrices = rows / matrix_rows;
  const auto rows_in = [&](std::int64_t bytes) {
    return bytes / std::max<std::int64_t>(row_bytes, 1);
  };
  const std::int64_t fewest =
      std::clamp(round_down(rows_in(kMostBandBytes), kRowUnit), kRowUnit, kRowsThatRepay);
  const std::int64_t wanted = std::max(rows_in(kBandBytes), fewest);
  bands_per_matrix = divide_up(matrix_rows, wanted);
  matrices_per_band = std::clamp<std::int64_t>(wanted / matrix_rows, 1,
                                               divide_up(matrices, threads * kBandsPerThread));
  bands = divide_up(matrices, matrices_per_band) * bands_per_matrix;
  if (sums_rows && shortest_sum == matrix_rows)
    parts = std::min(bands_per_matrix, divide_up(kFewestTasks, matrices));
  threads = static_cast<int>(
      std::min<std::int64_t>(threads, sums_rows ? bands / bands_per_matrix * parts : bands));
}

std::int64_t BandLayout::reserve(std::int64_t lines, std::int64_t line_bytes) {
  // The spare line sets buffers of equal size apart in the cache.
  const std::int64_t bytes = round_up(checked_multiply(lines, line_bytes), kCacheLine) + kCacheLine;
  return std::exchange(worker_bytes, checked_add(worker_bytes, bytes));
}

Span BandLayout::rows_of(std::int64_t band) const {
  const std::int64_t first = band / bands_per_matrix * matrices_per_band * matrix_rows;
  const Span within = part_of(std::min(matrices_per_band * matrix_rows, rows - first), kRowUnit,
                              band % bands_per_matrix, bands_per_matrix);
  return {first + within.begin, first + within.end};
}

}  // namespace jit::runtime::cpu
