#include "runtime/cpu/matmul/patch_runs.h"

namespace jit::runtime::cpu {
namespace {

constexpr int kAxes = PatchMatrix::kAxes;

alignas(kCacheLine) constexpr std::array<std::byte, kMostDepth * sizeof(double)> kZeros{};

}  // namespace

/// Taps that are neighbours in memory, and never outside, make one run.
std::int64_t PatchRuns::taps_in_run(const PatchMatrix& patches) {
  const auto& [size, taps, positions, stride, dilation, before] = patches.axes_.back();
  const bool are_neighbours =
      dilation * patches.strides_.back() == patches.channels_ * patches.strides_[0];
  return are_neighbours && before <= 0 && (positions - 1) * stride + taps - before <= size ? taps
                                                                                           : 1;
}

bool PatchRuns::suit(const PatchMatrix& patches) {
  return patches.role == PatchMatrix::Role::a && patches.is_channels_last_ &&
         !is_half(patches.dtype_) && taps_in_run(patches) * patches.channels_ >= kShortestRun;
}

PatchRuns::PatchRuns(const PatchMatrix& patches, const std::byte* images, Span columns,
                     std::int64_t first_row)
    : patches_(patches) {
  const std::int64_t element_bytes = patches.strides_[0];
  const std::int64_t length = taps_in_run(patches) * patches.channels_;
  for (std::int64_t column = columns.begin; column < columns.end; ++count_) {
    Tap& tap = taps_[count_];
    tap.offset = column % patches.channels_ * element_bytes;
    for (std::int64_t axis = kAxes, rest = column / patches.channels_; axis-- > 0;) {
      tap.place[axis] = rest % patches.axes_[axis].taps * patches.axes_[axis].dilation;
      tap.offset += tap.place[axis] * patches.strides_[axis + 1];
      rest /= patches.axes_[axis].taps;
    }
    runs_[count_].length = std::min(length - column % length, columns.end - column);
    column += runs_[count_].length;
  }

  for (int axis = kAxes; axis-- > 0; first_row /= patches.axes_[axis].positions)
    position_[axis] = first_row % patches.axes_[axis].positions;
  image_ = images + first_row * patches.elements * element_bytes;
}

std::span<const Run> PatchRuns::take(std::int64_t rows) {
  for (std::int64_t row = 0; row < rows; ++row, move_on()) point_at_window(row);
  const std::span runs = std::span(runs_).first(count_);
  if (rows < kMostTileRows) {
    for (Run& run : runs) std::fill(run.rows.begin() + rows, run.rows.end(), run.rows[rows - 1]);
  }
  return runs;
}

void PatchRuns::point_at_window(std::int64_t row) {
  Place first;
  std::int64_t offset = 0;
  bool is_whole = true;
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto& [size, taps, positions, stride, dilation, before] = patches_.axes_[axis];
    first[axis] = position_[axis] * stride - before;
    offset += first[axis] * patches_.strides_[axis + 1];
    is_whole = is_whole && first[axis] >= 0 && first[axis] + (taps - 1) * dilation < size;
  }
  const auto is_inside = [&](const Tap& tap) {
    for (int axis = 0; axis < kAxes; ++axis) {
      const std::int64_t place = first[axis] + tap.place[axis];
      if (place < 0 || place >= patches_.axes_[axis].size) return false;
    }
    return true;
  };
  for (std::size_t i = 0; i < count_; ++i) {
    runs_[i].rows[row] =
        is_whole || is_inside(taps_[i]) ? image_ + (offset + taps_[i].offset) : kZeros.data();
  }
}

void PatchRuns::move_on() {
  for (int axis = kAxes; axis-- > 0;) {
    if (++position_[axis] < patches_.axes_[axis].positions) return;
    position_[axis] = 0;
  }
  image_ += patches_.elements * patches_.strides_[0];
}

}  // namespace jit::runtime::cpu
