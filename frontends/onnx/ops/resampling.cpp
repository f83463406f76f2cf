#include "frontends/onnx/ops/resampling.h"

#include "frontends/cpp/resampling.h"

namespace jit::onnx::detail {
namespace {

using jit::detail::sample_at;

/// More than the error of a position, even with fast maths, and less than the distance from a
/// whole number to any position that is not one.
constexpr double kMargin = 0x1p-28;
/// So few are faster as one formula than as a reduction.
constexpr std::int64_t kMostTapsWrittenOut = 8;

Tensor real(const Dim& size) { return asarray(size, float64); }

/// Where in the input each element of the result lies, in f64.
Tensor positions_of(const Stretch& stretch, std::string_view coordinates) {
  const Tensor i = arange(stretch.to).astype(float64);
  const Tensor last = real(stretch.from - 1);
  const Tensor gaps = real(stretch.to - 1);
  const auto unscaled = [&](const Tensor& x) {
    return x * real(stretch.scale.below) / real(stretch.scale.above);
  };
  if (coordinates == "asymmetric") return unscaled(i);
  if (coordinates == "tf_half_pixel_for_nn") return unscaled(i + 0.5);
  if (coordinates == "half_pixel") return unscaled(i + 0.5) - 0.5;
  if (coordinates == "pytorch_half_pixel") return where(gaps > 0, unscaled(i + 0.5) - 0.5, 0);
  if (coordinates == "half_pixel_symmetric") return unscaled(i - gaps / 2) + last / 2;
  if (coordinates == "align_corners") return i * last / maximum(gaps, 1);
  return (stretch.start + (stretch.end - stretch.start) * where(gaps > 0, i / gaps, 0.5)) * last;
}

Tensor nearest(const Tensor& x, const Stretch& stretch, const Resampling& how) {
  std::string_view rounding = how.rounding;
  if (rounding.empty()) rounding = stretch.scale.above < stretch.scale.below ? "ceil" : "floor";
  const bool is_centred = how.coordinates.starts_with("half") || how.coordinates.starts_with("py");
  const bool repeats = is_centred ? rounding.starts_with("round")
                                  : how.coordinates == "asymmetric" && rounding == "floor";
  if (repeats && constant_of(stretch.scale.below) == 1)
    return repeat(x, stretch.scale.above, stretch.axis);

  const Tensor positions = positions_of(stretch, how.coordinates);
  const double shift = kMargin + (rounding.starts_with("round") ? 0.5 : 0);
  const bool ties_rise = rounding == "floor" || rounding == "round_prefer_ceil";
  return sample_at(x, stretch.axis, ties_rise ? floor(positions + shift) : ceil(positions - shift));
}

/// Keys's cubic, or a triangle.
Tensor weight_at(const Tensor& distance, const Resampling& how) {
  const Tensor d = abs(distance);
  if (how.mode == "linear") return maximum(1 - d, 0);
  const double a = how.cubic_coefficient;
  return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,
               where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

Tensor filtered(const Tensor& x, const Stretch& stretch, const Resampling& how) {
  const auto& [above, below] = stretch.scale;
  const int radius = how.mode == "linear" ? 1 : 2;
  const bool is_widened = how.antialiases && above < below;
  const Dim reach = is_widened ? (radius * below + above - 1) / above : radius;

  // Each is [to, taps].
  const Tensor positions = expand_dims(positions_of(stretch, how.coordinates), 1);
  const Tensor taps = floor(positions) + (arange(2 * reach) + (1 - reach)).astype(float64);
  const Tensor distances = taps - positions;
  Tensor weights = weight_at(is_widened ? distances * real(above) / real(below) : distances, how);
  if (how.excludes_outside) weights = where((taps >= 0) & (taps < stretch.from), weights, 0);
  if (how.excludes_outside || is_widened) weights /= sum(weights, 1, true);
  weights = weights.astype(x.dtype());

  const std::int64_t count = constant_of(2 * reach).value_or(INT64_MAX);
  if (count > kMostTapsWrittenOut) {
    const Tensor inside = clip(taps.astype(int64), 0, stretch.from - 1);
    const Integers behind = axes_from(2, x.ndim() + 1 - stretch.axis);
    return sum(take(x, inside, stretch.axis) * expand_dims(weights, behind), stretch.axis + 1);
  }
  const auto term = [&](int tap) {
    return sample_at(x, stretch.axis, taps[{ellipsis, tap}]) *
           along(weights[{ellipsis, tap}], stretch.axis, x.ndim());
  };
  Tensor total = term(0);
  for (int tap = 1; tap < count; ++tap) total += term(tap);
  return total;
}

}  // namespace

Tensor Resampling::apply(const Tensor& x, const Stretch& stretch) const {
  return mode == "nearest" ? nearest(x, stretch, *this) : filtered(x, stretch, *this);
}

Tensor Resampling::is_inside(const Stretch& stretch) const {
  const Tensor positions = positions_of(stretch, coordinates);
  return (positions >= -kMargin) & (positions <= real(stretch.from - 1) + kMargin);
}

}  // namespace jit::onnx::detail
