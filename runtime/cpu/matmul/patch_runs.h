#pragma once

#include <span>

#include "runtime/cpu/matmul/patches.h"

namespace jit::runtime::cpu {

/// Some columns of a matrix of patches, for tiles to read where they lie in the images. With the
/// channels last, each tap of a row is a run. A tap outside the image is a run of zeros.
class PatchRuns {
 public:
  /// Whether the runs are long enough to be quicker than gathering.
  static bool suit(const PatchMatrix& patches);

  /// There may be up to kMostDepth columns.
  PatchRuns(const PatchMatrix& patches, const std::byte* images, Span columns,
            std::int64_t first_row);

  /// The runs of the next `rows` rows. They last until the next call.
  std::span<const Run> take(std::int64_t rows);

 private:
  static constexpr std::int64_t kShortestRun = 16;
  static constexpr std::int64_t kMostRuns = kMostDepth / kShortestRun + 1;
  using Place = std::array<std::int64_t, PatchMatrix::kAxes>;

  /// From a window's first tap, in pixels and in bytes.
  struct Tap {
    Place place;
    std::int64_t offset;
  };

  static std::int64_t taps_in_run(const PatchMatrix& patches);
  void point_at_window(std::int64_t row);
  void move_on();

  const PatchMatrix& patches_;
  const std::byte* image_;
  Place position_;
  std::size_t count_ = 0;
  std::array<Tap, kMostRuns> taps_;
  std::array<Run, kMostRuns> runs_;
};

}  // namespace jit::runtime::cpu
