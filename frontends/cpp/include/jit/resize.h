#pragma once

#include <string>
#include <vector>

#include <jit/tensor.h>

namespace jit::nn {

/// Give either `size` or `scale`, with one entry for all the spatial axes or one for each.
struct ResizeOptions {
  Shape size{};
  /// An axis of size n becomes `floor(n * scale)`.
  std::vector<double> scale{};
  /// "nearest" takes the element at `floor(i / scale)`, and "nearest-exact" the one whose centre is
  /// nearest. "linear" interpolates along each axis, and may be called "bilinear" or "trilinear".
  std::string mode = "nearest";
  /// For "linear": the centres of the first and last elements keep their places.
  bool align_corners = false;
};

/// PyTorch's `interpolate`, on [batch, channels, 1 to 3 spatial axes].
JIT_API Tensor resize(const Operand& x, const ResizeOptions& options);

}  // namespace jit::nn
