#include "runtime/cpu/matmul/band_product.h"

#include <cstring>
#include <utility>

#include "runtime/cpu/matmul/zero_columns.h"

namespace jit::runtime::cpu {
namespace {

// What of b stays in cache while all the strips of a band meet it.
constexpr std::int64_t kBlockBytes = 64 << 10;

template <class Sum>
void add_into(std::byte* total, const std::byte* part, std::int64_t bytes) {
  const std::span sums(reinterpret_cast<Sum*>(total), bytes / sizeof(Sum));
  std::transform(sums.begin(), sums.end(), reinterpret_cast<const Sum*>(part), sums.begin(),
                 std::plus());
}

}  // namespace

BandProduct::BandProduct(const Binding::Launch& stage, const Routines& routines, Addresses buffers,
                         std::byte* scratch, const BandLayout::Places& places, bool is_part)
    : matmul_(stage.matmul.value()),
      routines_(routines),
      buffers_(buffers),
      sums_rows_(stage.plan->sums_rows),
      is_part_(is_part),
      packed_a_(scratch + places.a),
      packed_b_(scratch + places.b),
      sums_{scratch + places.sums, routines.padded(matmul_.n) * routines.sum_bytes} {
  if (const std::int64_t edge = matmul_.n % routines.panel; edge > 0)
    edge_tile_ = &routines.tile_for(matmul_.m, edge);
}

/// A banded buffer's address is where its first row would be, so only the sum is a pointer.
std::byte* BandProduct::address(int buffer, std::int64_t offset,
                                std::span<const std::int64_t> strides, std::int64_t batch) const {
  for (std::size_t axis = strides.size(); axis-- > 0; batch /= matmul_.batch[axis])
    offset += batch % matmul_.batch[axis] * strides[axis];
  return reinterpret_cast<std::byte*>(buffers_[buffer] + offset * routines_.element_bytes);
}

Source BandProduct::matrix(const Matmul<std::int64_t>::Operand& x, std::int64_t batch,
                           std::int64_t row, std::int64_t column) const {
  return {address(x.buffer, x.offset + row * x.row_stride + column * x.column_stride,
                  x.batch_strides, batch),
          x.row_stride * routines_.element_bytes, x.column_stride * routines_.element_bytes};
}

BandProduct::Sums BandProduct::c_from(std::int64_t batch, std::int64_t row) const {
  return {address(matmul_.c, row * matmul_.c_row_stride, matmul_.c_batch_strides, batch),
          matmul_.c_row_stride * routines_.element_bytes};
}

void BandProduct::store(Sums c, std::int64_t rows) const {
  routines_.store(c.data, c.row_stride, sums_.data, sums_.row_stride, rows, matmul_.n);
}

void BandProduct::run(Span rows) {
  if (matmul_.m == 0 || matmul_.n == 0) return;
  const std::int64_t each = sums_rows_ ? matmul_.k : matmul_.m;
  for (std::int64_t batch = rows.begin / each; batch * each < rows.end; ++batch) {
    const Span own{std::max<std::int64_t>(rows.begin - batch * each, 0),
                   std::min(rows.end - batch * each, each)};
    sums_rows_ ? add_rows(batch, own) : multiply_rows(batch, own);
  }
}

void BandProduct::multiply_rows(std::int64_t batch, Span rows) {
  const Sums c = c_from(batch, rows.begin);
  if (matmul_.k == 0) {
    std::memset(sums_.data, 0, rows.size() * sums_.row_stride);
    return store(c, rows.size());
  }
  const Source a = matrix(matmul_.a, batch, rows.begin, 0);
  const Source b = matrix(matmul_.b, batch, 0, 0);
  if (matmul_.m == 1 && multiply_one_row(a, b)) return store(c, 1);

  const bool is_staged =
      is_half(matmul_.dtype) ||
      (edge_tile_ != nullptr && edge_tile_->columns > matmul_.n % routines_.panel);
  if (b.data != b_.source.data) pack_b(b, matmul_.k);
  multiply(is_staged ? sums_ : c, a, rows.size(), columns_needed(a, rows.size(), matmul_.k), false);
  if (is_staged) store(c, rows.size());
}

/// It reads b once, and so as it lies, if it lies well.
bool BandProduct::multiply_one_row(Source a, Source b) const {
  const bool has_columns = matmul_.b.row_stride == 1;
  if (matmul_.n == 1 || (!has_columns && matmul_.b.column_stride != 1)) return false;
  std::memset(sums_.data, 0, sums_.row_stride);
  for (std::int64_t k = 0; k < matmul_.k; k += kBandDepth) {
    const std::int64_t depth = std::min(matmul_.k - k, kBandDepth);
    Source row = a.from(0, k);
    if (is_half(matmul_.dtype) || matmul_.a.column_stride != 1)
      row = routines_.pack_rows(packed_a_, row, 1, depth);
    (has_columns ? routines_.dots : routines_.axpys)(sums_.data, row.data, b.from(k, 0).data,
                                                     has_columns ? b.column_stride : b.row_stride,
                                                     depth, matmul_.n);
  }
  return true;
}

void BandProduct::add_rows(std::int64_t batch, Span rows) {
  const Source a = matrix(matmul_.a, batch, 0, rows.begin);
  pack_b(matrix(matmul_.b, batch, rows.begin, 0), rows.size());
  const std::int64_t m = columns_needed(a.transposed(), rows.size(), matmul_.m);
  const bool adds = std::exchange(has_sums_, true);
  if (!adds) std::memset(sums_.data + m * sums_.row_stride, 0, (matmul_.m - m) * sums_.row_stride);
  multiply(sums_, a, m, rows.size(), adds);
  if (rows.end == matmul_.k && !is_part_) store_sums(batch);
}

void BandProduct::take_sums(BandProduct& part) {
  const std::int64_t bytes = matmul_.m * sums_.row_stride;
  if (std::exchange(has_sums_, true)) {
    (matmul_.dtype == float64 ? add_into<double> : add_into<float>)(sums_.data, part.sums_.data,
                                                                    bytes);
  } else {
    std::memcpy(sums_.data, part.sums_.data, bytes);
  }
  part.has_sums_ = false;
}

void BandProduct::store_sums(std::int64_t batch) {
  if (matmul_.m > 0 && matmul_.n > 0) store(c_from(batch, 0), matmul_.m);
  has_sums_ = false;
}

std::int64_t BandProduct::columns_needed(Source band, std::int64_t rows, std::int64_t columns) {
  const std::int64_t used = columns_in_use(band, matmul_.dtype, rows, columns);
  if (used == columns) return columns;
  if (!b_.is_finite) b_.is_finite = is_known_finite(b_.source, matmul_.dtype, b_.rows, matmul_.n);
  return *b_.is_finite ? used : columns;
}

std::byte* BandProduct::block_of_b(std::int64_t row) const {
  const std::int64_t panels = routines_.whole_panels(routines_.padded(matmul_.n));
  return packed_b_ + row / kBandDepth * panels * routines_.panel_stride(kBandDepth);
}

void BandProduct::pack_b(Source b, std::int64_t k) {
  b_ = {b, k};
  for (std::int64_t first = 0; first < k; first += kBandDepth) {
    routines_.pack_panels(block_of_b(first), b.from(first, 0), std::min(k - first, kBandDepth),
                          matmul_.n);
  }
}

void BandProduct::multiply(Sums c, Source a, std::int64_t m, std::int64_t k, bool adds) const {
  for (std::int64_t first = 0; first < k; first += kBandDepth) {
    const std::int64_t depth = std::min(k - first, kBandDepth);
    Source left = a.from(0, first);
    if (is_half(matmul_.dtype)) left = routines_.pack_rows(packed_a_, left, m, depth);
    const Panels b{block_of_b(first), routines_.panel_bytes,
                   routines_.panel_stride(std::min(b_.rows - first, kBandDepth))};
    run_tiles(c, left, b, m, depth, adds || first > 0);
  }
}

void BandProduct::run_tiles(Sums c, Source a, Panels b, std::int64_t m, std::int64_t k,
                            bool adds) const {
  const auto run = [&](const Tile& tile, std::int64_t first_panel, std::int64_t count) {
    for (std::int64_t row = 0; row < m; row += tile.rows) {
      const std::int64_t rows = std::min(tile.rows, m - row);
      const Run strip = a.from(row, 0).run(rows, k);
      const Lookahead next{a.from(row + rows < m ? row + rows : row, 0).trickle(rows)};
      tile.run(c.data + row * c.row_stride + first_panel * routines_.panel_bytes, c.row_stride,
               &strip, 1, a.column_stride, b.data + first_panel * b.panel_stride, b.row_stride,
               b.panel_stride, rows, count, adds ? 1 : 0, &next);
    }
  };
  const std::int64_t panels = routines_.whole_panels(matmul_.n);
  const std::int64_t at_once = divide_up(kBlockBytes, b.panel_stride);
  for (std::int64_t first = 0; first < panels; first += at_once)
    run(routines_.tile_for(m, routines_.panel), first, std::min(at_once, panels - first));
  if (edge_tile_ != nullptr) run(*edge_tile_, panels, 1);
}

}  // namespace jit::runtime::cpu
