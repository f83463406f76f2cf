#pragma once

#include <array>

#include "runtime/cpu/matmul/routines.h"

namespace jit::runtime::cpu {

/// Moves parts of a matrix of patches out of its images, or into them.
class PatchMatrix {
 public:
  using Axis = Patches<std::int64_t>::Axis;
  using Role = Patches<std::int64_t>::Role;

  static constexpr int kAxes = 3;

  PatchMatrix(const Patches<std::int64_t>& patches, DType dtype);

  /// Writes these rows and columns to `to`, where they take up to an eighth more than their size.
  Source gather(std::byte* to, const std::byte* images, Span rows, Span columns) const;
  /// Adds each of the `sums` to its place, if that is within `band` on the first spatial axis.
  void add(std::byte* images, Source sums, Span rows, Span columns, Span band) const;

  /// The first spatial axis.
  const Axis& outer_axis() const { return axes_[first_axis_]; }
  /// The rows of one image that reach into the band.
  Span rows_within(Span band) const;

  Role role;
  /// Whether `gather` puts the rows side by side, and not the columns.
  bool by_position;
  /// Of one image.
  std::int64_t positions = 1;
  std::int64_t elements;

 private:
  friend class PatchRuns;

  /// The images and the positions, or the channels and the taps.
  using Box = std::array<Span, kAxes + 1>;
  struct Piece;

  template <class Visit>
  void for_each_piece(Source matrix, Span rows, Span columns, Span band, const Visit& visit) const;
  template <class Visit>
  void cut_at_edges(Piece piece, int axis, Span band, const Visit& visit) const;

  DType dtype_;
  bool is_channels_last_;
  std::int64_t channels_;
  /// Those before the first are of size 1.
  std::array<Axis, kAxes> axes_;
  int first_axis_;
  /// In bytes, of the channels and then of each axis.
  std::array<std::int64_t, kAxes + 1> strides_;
};

}  // namespace jit::runtime::cpu
