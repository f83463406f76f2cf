// A range of the matrix's rows is a few boxes of images and positions, and a range of its columns a
// few boxes of channels and taps. Cut where its taps leave the image, each pair of boxes is a block
// with plain strides on both sides.

#include "runtime/cpu/matmul/patches.h"

#include "runtime/cpu/matmul/blocks.h"

namespace jit::runtime::cpu {
namespace {

using Digits = std::array<std::int64_t, 4>;

// Lines this far apart would share few sets of the cache.
constexpr std::int64_t kAwkwardStride = 512;

/// What each digit of a number counts. The first has no limit.
Digits weights_of(const Digits& limits) {
  return {limits[1] * limits[2] * limits[3], limits[2] * limits[3], limits[3], 1};
}

/// Cuts a range of numbers into boxes of their digits.
template <class Visit>
void for_each_box(Span range, const Digits& limits, const Visit& visit) {
  const Digits weights = weights_of(limits);
  while (range.size() > 0) {
    std::array<Span, 4> box;
    std::int64_t rest = range.begin;
    int level = 0;
    for (;; ++level) {
      box[level] = {rest / weights[level], rest / weights[level] + 1};
      rest %= weights[level];
      if (rest == 0 && weights[level] <= range.size()) break;
    }
    box[level].end = box[level].begin + range.size() / weights[level];
    if (level > 0) box[level].end = std::min(box[level].end, limits[level]);
    range.begin += box[level].size() * weights[level];
    while (++level < 4) box[level] = {0, limits[level]};
    visit(box);
  }
}

/// Those i of `range` for which `start + i * step` is within `bounds`.
Span within(Span range, std::int64_t start, std::int64_t step, Span bounds) {
  const auto first_from = [&](std::int64_t place) {
    const std::int64_t gap = std::max<std::int64_t>(place - start, 0);
    return std::clamp(step == 1 ? gap : divide_up(gap, step), range.begin, range.end);
  };
  return {first_from(bounds.begin), std::max(first_from(bounds.begin), first_from(bounds.end))};
}

}  // namespace

struct PatchMatrix::Piece {
  Box rows;
  /// The channels come first.
  Box columns;
  bool is_inside = true;
};

PatchMatrix::PatchMatrix(const Patches<std::int64_t>& patches, DType dtype)
    : role(patches.role),
      by_position(gathers_by_position(patches)),
      dtype_(dtype),
      is_channels_last_(patches.is_channels_last),
      channels_(patches.channels),
      first_axis_(kAxes - static_cast<int>(patches.axes.size())) {
  axes_.fill({1, 1, 1, 1, 1, 0});
  std::ranges::copy(patches.axes, axes_.begin() + first_axis_);
  std::int64_t stride = is_channels_last_ ? patches.all_channels : 1;
  for (int axis = kAxes; axis-- > 0; stride *= axes_[axis].size) {
    strides_[axis + 1] = stride * itemsize(dtype);
    positions *= axes_[axis].positions;
  }
  strides_[0] = (is_channels_last_ ? 1 : stride) * itemsize(dtype);
  elements = is_channels_last_ ? stride : stride * patches.all_channels;
}

template <class Visit>
void PatchMatrix::cut_at_edges(Piece piece, int axis, Span band, const Visit& visit) const {
  if (axis == kAxes) return visit(piece);
  const auto& [size, all_taps, all_positions, stride, dilation, before] = axes_[axis];
  const Span bounds = axis == first_axis_ ? band : Span{0, size};
  const Span places = piece.rows[axis + 1];
  const Span taps = piece.columns[axis + 1];
  const auto take = [&](Span some_places, Span some_taps, bool is_inside) {
    if (some_places.size() == 0 || some_taps.size() == 0) return;
    piece.rows[axis + 1] = some_places;
    piece.columns[axis + 1] = some_taps;
    piece.is_inside = is_inside;
    cut_at_edges(piece, is_inside ? axis + 1 : kAxes, band, visit);
  };

  const Span whole = within(places, taps.begin * dilation - before, stride,
                            {bounds.begin, bounds.end - (taps.size() - 1) * dilation});
  take(whole, taps, true);
  for (const Span edge : {Span{places.begin, whole.begin}, Span{whole.end, places.end}}) {
    for (std::int64_t place = edge.begin; place < edge.end; ++place) {
      const Span inside = within(taps, place * stride - before, dilation, bounds);
      take({place, place + 1}, {taps.begin, inside.begin}, false);
      take({place, place + 1}, inside, true);
      take({place, place + 1}, {inside.end, taps.end}, false);
    }
  }
}

/// `visit` gets a block's offsets in the matrix and in the images, and its axes with their strides
/// in that order.
template <class Visit>
void PatchMatrix::for_each_piece(Source matrix, Span rows, Span columns, Span band,
                                 const Visit& visit) const {
  const Digits row_limits{0, axes_[0].positions, axes_[1].positions, axes_[2].positions};
  Digits column_limits{channels_, axes_[0].taps, axes_[1].taps, axes_[2].taps};
  const auto channels_first = [&](auto digits) {
    if (is_channels_last_) std::ranges::rotate(digits, digits.end() - 1);
    return digits;
  };
  if (is_channels_last_) std::ranges::rotate(column_limits, column_limits.begin() + 1);
  const Digits row_weights = weights_of(row_limits);
  const Digits column_weights = channels_first(weights_of(column_limits));

  decltype(Block::axes) axes;
  std::int64_t image_origin = 0;
  for (int i = 0; i <= kAxes; ++i) {
    axes[i] = {
        0, row_weights[i] * matrix.row_stride,
        i == 0 ? elements * std::int64_t(itemsize(dtype_)) : strides_[i] * axes_[i - 1].stride};
    axes[kAxes + 1 + i] = {0, column_weights[i] * matrix.column_stride,
                           strides_[i] * (i == 0 ? 1 : axes_[i - 1].dilation)};
    if (i > 0) image_origin -= strides_[i] * axes_[i - 1].before;
  }

  const auto as_block = [&](const Piece& piece) {
    std::int64_t in_matrix = -rows.begin * matrix.row_stride - columns.begin * matrix.column_stride;
    std::int64_t in_images = image_origin;
    for (int i = 0; Block::Axis& axis : axes) {
      const Span range = i <= kAxes ? piece.rows[i] : piece.columns[i - kAxes - 1];
      axis.count = range.size();
      in_matrix += range.begin * axis.to;
      in_images += range.begin * axis.from;
      ++i;
    }
    visit(in_matrix, in_images, axes, piece.is_inside);
  };
  for_each_box(rows, row_limits, [&](const Box& some_rows) {
    for_each_box(columns, column_limits, [&](const Box& some_columns) {
      cut_at_edges({some_rows, channels_first(some_columns)}, first_axis_, band, as_block);
    });
  });
}

Source PatchMatrix::gather(std::byte* to, const std::byte* images, Span rows, Span columns) const {
  const std::int64_t bytes = itemsize(dtype_);
  std::int64_t line = (by_position ? rows : columns).size() * bytes;
  if (line % kAwkwardStride == 0) line += kCacheLine;
  const Source matrix = by_position ? Source{to, bytes, line} : Source{to, line, bytes};
  for_each_piece(matrix, rows, columns, {0, outer_axis().size},
                 [&](std::int64_t in_matrix, std::int64_t in_images, auto& axes, bool is_inside) {
                   if (!is_inside) return clear_block({to + in_matrix, nullptr, axes}, bytes);
                   copy_block({to + in_matrix, images + in_images, axes}, bytes);
                 });
  return matrix;
}

void PatchMatrix::add(std::byte* images, Source sums, Span rows, Span columns, Span band) const {
  for_each_piece(sums, rows, columns, band,
                 [&](std::int64_t in_matrix, std::int64_t in_images, auto axes, bool is_inside) {
                   if (!is_inside) return;
                   for (Block::Axis& axis : axes) std::swap(axis.to, axis.from);
                   add_block({images + in_images, sums.data + in_matrix, axes}, dtype_);
                 });
}

Span PatchMatrix::rows_within(Span band) const {
  const Axis& axis = outer_axis();
  if (positions == 0) return {};
  const Span lines = within({0, axis.positions}, -axis.before, axis.stride,
                            {band.begin - (axis.taps - 1) * axis.dilation, band.end});
  return {lines.begin * (positions / axis.positions), lines.end * (positions / axis.positions)};
}

}  // namespace jit::runtime::cpu
