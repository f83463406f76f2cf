#pragma once

#include <string>
#include <vector>

#include <jit/window.h>

#include "numerics/reference/windows.h"
#include "numerics/samples.h"
#include "numerics/transfer.h"

namespace jit::test {

/// The library's convolution of that geometry. `operands` are x, the weights, and maybe a bias.
Tensor convolve(const Tensors& operands, const Geometry& geometry);
/// One member of each axis, and its padding, as the library takes them.
nn::PerAxis per_axis(const Geometry& geometry, std::int64_t WindowAxis::* member);
nn::Padding padding_of(const Geometry& geometry);

/// With any stride, dilation and padding, and now and then transposed. It may not fit an image.
Geometry random_geometry(Random& random, int spatial_axes);

struct Convolution {
  Ints x;
  Ints w;
  Geometry geometry;
  bool has_bias = false;
  /// The caller keeps the images with their channels last, and transposes around the layer.
  bool is_channels_last = false;
};

std::string text_of(const Convolution& conv);
/// Small, of any kind, and possible.
Convolution random_convolution(Random& random);
/// Its x, its weights and maybe its bias.
Arrays operands_of(const Convolution& conv, Random& random, DType dtype, Sampler sampler);

struct Trial {
  DType dtype = float32;
  Sampler sampler = whole_value;
  Options options{};
};

/// Holds each result, and the gradients by x and the weights, to plain loops. All are compiled as
/// one function, whose Plan it returns.
std::string expect_convolutions(const std::vector<Convolution>& convs, const Trial& trial = {});

/// Likewise in one call after another of one function, so for convolutions that differ only in
/// their sizes. Returns how often it compiled.
std::int64_t expect_in_turn(const std::vector<Convolution>& convs, const Trial& trial = {});

}  // namespace jit::test
