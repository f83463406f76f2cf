// Resize and Upsample: which axes change, and to what.

#include <algorithm>
#include <cmath>

#include "frontends/onnx/ops/resampling.h"

namespace jit::onnx::detail {
namespace {

using Stretches = std::vector<Stretch>;

/// The first convergent that rounds to this f32: 3/5 for 0.6, which is what the model meant.
Ratio ratio_of(double scale) {
  if (!(0x1p-24 <= scale && scale <= 0x1p24)) fail("a scale cannot be {}", scale);
  std::pair<double, double> before{0, 1};
  std::pair<double, double> ratio{1, 0};
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {
    before = std::exchange(ratio, {std::floor(rest) * ratio.first + before.first,
                                   std::floor(rest) * ratio.second + before.second});
    if (static_cast<float>(ratio.first / ratio.second) == static_cast<float>(scale))
      return {static_cast<std::int64_t>(ratio.first), static_cast<std::int64_t>(ratio.second)};
  }
}

/// They leave the axes as they are.
Stretches stretches_of(const Node& node) {
  const Shape shape = node.value(0).shape();
  const int rank = static_cast<int>(shape.size());
  const Integers axes = axes_in(node.get("axes", axes_from(0, rank)), rank);
  Stretches stretches;
  stretches.reserve(axes.size());
  for (const std::int64_t axis : axes)
    stretches.push_back({static_cast<int>(axis), shape[axis], shape[axis]});
  return stretches;
}

void require_count(std::string_view name, std::size_t count, std::size_t needed) {
  if (count != needed) fail("'{}' must have {} elements, got {}", name, needed, count);
}

void set_scales(Stretches& stretches, const std::vector<double>& scales) {
  require_count("scales", scales.size(), stretches.size());
  for (std::size_t i = 0; Stretch& stretch : stretches) {
    stretch.scale = ratio_of(scales[i++]);
    stretch.to = stretch.from * stretch.scale.above / stretch.scale.below;
  }
}

void set_sizes(Stretches& stretches, const Shape& sizes, std::string_view policy) {
  require_count("sizes", sizes.size(), stretches.size());
  for (std::size_t i = 0; Stretch& stretch : stretches) {
    stretch.to = sizes[i++];
    if (policy == "stretch" && constant_of(stretch.to - stretch.from) == 0) continue;
    if (!assume_at_most(1, stretch.from) || !assume_at_most(1, stretch.to))
      fail("axis {} cannot go from {} to {}", stretch.axis, describe({stretch.from}),
           describe({stretch.to}));
    stretch.scale = {stretch.to, stretch.from};
  }
  if (policy == "stretch") return;

  const auto is_less = [](const Ratio& a, const Ratio& b) {
    return a.above * b.below < b.above * a.below;
  };
  Ratio common = stretches.at(0).scale;
  for (const Stretch& stretch : stretches) {
    if (policy == "not_larger" ? is_less(stretch.scale, common) : is_less(common, stretch.scale))
      common = stretch.scale;
  }
  for (Stretch& stretch : stretches) {
    stretch.scale = common;
    stretch.to = (2 * stretch.from * common.above + common.below) / (2 * common.below);
  }
}

Tensor resampled(const Node& node, Stretches stretches, const Resampling& how, double outside = 0) {
  const DType dtype = node.value(0).dtype();
  // The standard's reference rounds such a result, and ONNX Runtime cuts it off.
  if (how.mode != "nearest" && !is_float(dtype))
    refuse("mode '{}' is not supported for {}", how.mode, dtype);
  std::erase_if(stretches, [](const Stretch& each) {
    return constant_of(each.scale.above - each.scale.below) == 0 && each.start == 0 &&
           each.end == 1;
  });
  // Reading along the last axis is slowest, so that goes where the image is likely to be smallest.
  if (!how.antialiases) std::ranges::reverse(stretches);
  Tensor x = how.mode == "nearest" ? node.input(0) : widened(node.input(0));
  const bool crops = how.coordinates == "tf_crop_and_resize";
  for (const Stretch& stretch : stretches) {
    // The standard's text aligns the length that results, and its tests the length before rounding.
    if ((crops || how.coordinates == "align_corners") &&
        !assume_equal(stretch.to * stretch.scale.below, stretch.from * stretch.scale.above)) {
      refuse("'{}' is not supported for a scale that leaves a fraction, as on axis {} of {}",
             how.coordinates, stretch.axis, describe(node.value(0).shape()));
    }
    x = how.apply(x, stretch);
  }
  if (crops) {
    for (const Stretch& stretch : stretches)
      x = where(along(how.is_inside(stretch), stretch.axis, x.ndim()), x, full({}, outside, dtype));
  }
  return x.astype(dtype);
}

/// Also Resize of opset 10.
Outputs upsampled(const Node& node) {
  const std::vector<double> scales = node.reals(1);
  Stretches stretches = stretches_of(node);
  set_scales(stretches, scales);
  for (const double scale : scales) {
    if (node.type() == "Upsample" && scale < 1) fail("a scale must be at least 1, got {}", scale);
  }
  return resampled(node, stretches, {choice(node, "mode", {"nearest", "linear"}), "asymmetric"});
}

Resampling resampling_of(const Node& node) {
  Resampling how{
      choice(node, "mode", {"nearest", "linear", "cubic"}),
      choice(node, "coordinate_transformation_mode",
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      choice(node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      node.get("cubic_coeff_a", -0.75),
      node.get("exclude_outside", false),
      node.get("antialias", false)};
  if ((how.coordinates == "half_pixel_symmetric" && node.opset() < 19) ||
      (how.coordinates == "tf_half_pixel_for_nn" && node.opset() >= 13))
    refuse("opset {} has no coordinate_transformation_mode '{}'", node.opset(), how.coordinates);
  if (how.antialiases && how.mode == "nearest") fail("antialias is not for mode 'nearest'");
  return how;
}

Outputs resized(const Node& node) {
  const Resampling how = resampling_of(node);
  const std::string policy =
      choice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  // Opset 11 leaves an input out by making it empty.
  const auto has = [&](int input) {
    return node.has_input(input) && constant_of(product(node.value(input).shape())) != 0;
  };
  if (has(2) == has(3)) fail("it needs exactly one of 'scales' and 'sizes'");
  Stretches stretches = stretches_of(node);
  if (has(2)) {
    set_scales(stretches, node.reals(2));
  } else {
    set_sizes(stretches, node.sizes(3), policy);
  }
  if (how.coordinates == "tf_crop_and_resize") {
    // The standard's text scales the region, and its reference the whole axis.
    if (has(2)) refuse("'tf_crop_and_resize' is not supported with 'scales', only with 'sizes'");
    const std::vector<double> region = node.reals(1);
    require_count("roi", region.size(), 2 * stretches.size());
    for (std::size_t i = 0; Stretch& stretch : stretches) {
      stretch.start = region[i];
      stretch.end = region[stretches.size() + i++];
    }
  }
  return resampled(node, stretches, how, node.get("extrapolation_value", 0.0));
}

}  // namespace

void add_resizing(Registry& registry) {
  registry.add("Resize", {.last = 10}, upsampled);
  registry.add("Resize", {.first = 11}, resized);
  registry.add("Upsample", {.last = 9}, upsampled);
}

}  // namespace jit::onnx::detail
