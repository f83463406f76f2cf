#pragma once

#include "runtime/binding.h"
#include "runtime/cpu/parts.h"

namespace jit::runtime::cpu {

/// The stretch of k that a stage's matmul sums in registers.
inline constexpr std::int64_t kBandDepth = 256;

/// How a banded launch is cut up, and where a worker keeps what in its scratch memory. Whatever
/// decides the order of a sum depends on the shapes alone.
struct BandLayout {
  /// Where a matmul stage has its operands packed, and its sums.
  struct Places {
    std::int64_t a = 0;
    std::int64_t b = 0;
    std::int64_t sums = 0;
  };

  BandLayout(const Plan& plan, const Binding::Launch& launch);

  Span rows_of(std::int64_t band) const;
  std::int64_t scratch_bytes() const { return threads * worker_bytes + total_bytes; }

  int threads = 1;
  std::int64_t rows = 0;
  /// The rows of one matrix: of the largest, if some matmul sums over them. A band is a few whole
  /// matrices, or lies within one.
  std::int64_t matrix_rows = 1;
  std::int64_t matrices_per_band = 1;
  std::int64_t bands_per_matrix = 1;
  std::int64_t bands = 0;
  bool sums_rows = false;
  /// With few matrices to sum over, threads share each in so many parts. One more worker then
  /// holds their total.
  std::int64_t parts = 1;

  /// For each banded buffer, the bytes of a row and its place.
  std::vector<std::pair<std::int64_t, std::int64_t>> buffers;
  std::vector<Places> stages;
  std::int64_t worker_bytes = 0;
  /// What that last worker needs of them.
  std::int64_t total_bytes = 0;

 private:
  void cut(const Binding::Launch& launch, std::int64_t row_bytes);
  Places place(const Matmul<std::int64_t>& matmul, bool sums, std::int64_t most_rows,
               std::int64_t panel_bytes);
  std::int64_t reserve(std::int64_t lines, std::int64_t line_bytes);
};

}  // namespace jit::runtime::cpu
