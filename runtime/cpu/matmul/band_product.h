#pragma once

#include "runtime/cpu/matmul/band_layout.h"
#include "runtime/cpu/matmul/routines.h"
#include "runtime/sequence.h"

namespace jit::runtime::cpu {

/// One worker's share of a matmul in a banded launch. It keeps b packed from band to band, or if
/// it sums over the rows, its sums.
class BandProduct {
 public:
  /// With `is_part`, sums over rows wait for `take_sums`.
  BandProduct(const Binding::Launch& stage, const Routines& routines, Addresses buffers,
              std::byte* scratch, const BandLayout::Places& places, bool is_part);

  /// The rows are counted through all the matrices.
  void run(Span rows);

  bool sums_rows() const { return sums_rows_; }
  /// Adds another worker's sums to its own, and has that start anew.
  void take_sums(BandProduct& part);
  /// Rounds the sums into this matrix of c, and starts anew.
  void store_sums(std::int64_t batch);

 private:
  /// Rows that are written.
  struct Sums {
    std::byte* data;
    std::int64_t row_stride;
  };

  struct PackedB {
    Source source{};
    std::int64_t rows = 0;
    /// Found out when it first matters.
    std::optional<bool> is_finite{};
  };

  std::byte* address(int buffer, std::int64_t offset, std::span<const std::int64_t> strides,
                     std::int64_t batch) const;
  Source matrix(const Matmul<std::int64_t>::Operand& x, std::int64_t batch, std::int64_t row,
                std::int64_t column) const;
  Sums c_from(std::int64_t batch, std::int64_t row) const;
  void store(Sums c, std::int64_t rows) const;

  void multiply_rows(std::int64_t batch, Span rows);
  bool multiply_one_row(Source a, Source b) const;
  void add_rows(std::int64_t batch, Span rows);
  std::int64_t columns_needed(Source band, std::int64_t rows, std::int64_t columns);

  std::byte* block_of_b(std::int64_t row) const;
  void pack_b(Source b, std::int64_t k);
  /// By the first `k` rows of what has been packed.
  void multiply(Sums c, Source a, std::int64_t m, std::int64_t k, bool adds) const;
  void run_tiles(Sums c, Source a, Panels b, std::int64_t m, std::int64_t k, bool adds) const;

  const Matmul<std::int64_t>& matmul_;
  const Routines& routines_;
  Addresses buffers_;
  bool sums_rows_;
  bool is_part_;
  std::byte* packed_a_;
  std::byte* packed_b_;
  /// Padded to whole panels.
  Sums sums_;
  /// For the columns after the last whole panel.
  const Tile* edge_tile_ = nullptr;

  PackedB b_;
  bool has_sums_ = false;
};

}  // namespace jit::runtime::cpu
