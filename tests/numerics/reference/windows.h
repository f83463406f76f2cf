#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "numerics/reference/array.h"

// Convolutions and pools, by plain loops. Images are [batch, channels, spatial axes...].

namespace jit::test {

struct WindowAxis {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t output_padding = 0;
};

struct Geometry {
  std::vector<WindowAxis> axes;
  std::int64_t groups = 1;
  bool is_transposed = false;
  /// "same" or "same_lower", in place of `before` and `after`.
  std::string rule{};
};

std::string text_of(const Geometry& geometry);

/// Of a convolution's result. `x` may lack the batch.
Ints convolved_shape(const Ints& x, const Ints& w, const Geometry& geometry);
/// `operands` are x, the weights, and maybe a bias.
Expected convolved(const Arrays& operands, const Geometry& geometry);
/// By `x` and by `w`, where `dy` is the gradient by the result.
std::array<Expected, 2> convolution_gradients(const Array& x, const Array& w, const Array& dy,
                                              const Geometry& geometry);

/// `name` is "max" or "mean", and a mean counts the padding.
Expected pooled(std::string_view name, const Array& x, const Ints& size, const Geometry& geometry);

}  // namespace jit::test
