#pragma once

#include <cstdint>
#include <string>

#include "frontends/onnx/ops/common.h"

namespace jit::onnx::detail {

/// A scale is exact, so that sizes stay symbolic and a position between two elements is a true tie.
struct Ratio {
  Dim above = 1;
  Dim below = 1;
};

/// What Resize does to one axis.
struct Stretch {
  int axis = 0;
  Dim from;
  Dim to;
  Ratio scale{};
  /// The region that "tf_crop_and_resize" takes, as fractions of the axis.
  double start = 0;
  double end = 1;
};

/// Resize's attributes, which apply to each axis.
struct Resampling {
  Tensor apply(const Tensor& x, const Stretch& stretch) const;
  /// Whether each element of the result along this axis comes from inside the input.
  Tensor is_inside(const Stretch& stretch) const;

  std::string mode;
  std::string coordinates;
  /// Empty for opset 10's rule: down when enlarging, and up when shrinking.
  std::string rounding{};
  double cubic_coefficient = -0.75;
  bool excludes_outside = false;
  bool antialiases = false;
};

}  // namespace jit::onnx::detail
