#include "numerics/convolution_check.h"

#include <numeric>

#include <fmt/format.h>
#include <jit/convolution.h>

#include "numerics/checker.h"
#include "numerics/reference/rearrange.h"
#include "support/support.h"

namespace jit::test {
namespace {

using Convolutions = std::vector<Convolution>;

/// From the layer's order of an image's axes to the caller's.
AxisList to_callers(const Convolution& conv) {
  AxisList order(conv.x.size());
  std::iota(order.begin(), order.end(), 0);
  const auto channels = order.end() - std::ssize(conv.geometry.axes) - 1;
  if (conv.is_channels_last) std::rotate(channels, channels + 1, order.end());
  return order;
}

/// `images` are x and the gradient by the result. It gives the result and the two gradients.
Tensors there_and_back(const Convolution& conv, const Tensors& images, Tensors parameters) {
  const AxisList there = to_callers(conv);
  AxisList back(there.size());
  for (int axis = 0; axis < std::ssize(there); ++axis) back[there[axis]] = axis;
  const auto layer = [&](const Tensor& x, const Tensor& w) {
    Tensors operands{permute_dims(x, back), w};
    if (conv.has_bias) operands.push_back(parameters[1]);
    return permute_dims(convolve(operands, conv.geometry), there);
  };
  const Tensors gradients = grad([&](const Tensors& leaves) {
    return sum(layer(leaves[0], leaves[1]) * images[1]);
  })(Tensors{images[0], parameters[0]});
  return {layer(images[0], parameters[0]), gradients[0], gradients[1]};
}

auto traced(const Convolutions& convs, const Options& options) {
  return trace(
      [convs](const std::vector<Tensors>& images, const std::vector<Tensors>& parameters) {
        std::vector<Tensors> results(convs.size());
        for (std::size_t i = 0; i < convs.size(); ++i)
          results[i] = there_and_back(convs[i], images[i], parameters[i]);
        return results;
      },
      options);
}

Expected in_order(const Expected& expected, const AxisList& order) {
  const Array tolerances{float64, expected.truth.shape, expected.tolerances};
  return {permuted(expected.truth, order), permuted(tolerances, order).values, expected.may_cancel};
}

template <class Traced>
void expect_call(const Traced& function, const Convolutions& convs, const Trial& trial,
                 Random& random) {
  std::vector<Tensors> images;
  std::vector<Tensors> parameters;
  std::vector<std::array<Expected, 3>> expected;
  for (const Convolution& conv : convs) {
    const Arrays operands = operands_of(conv, random, trial.dtype, trial.sampler);
    const Array dy = random_array(random, trial.dtype,
                                  convolved_shape(conv.x, conv.w, conv.geometry), trial.sampler);
    const AxisList order = to_callers(conv);
    const auto [dx, dw] = convolution_gradients(operands[0], operands[1], dy, conv.geometry);
    expected.push_back(
        {in_order(convolved(operands, conv.geometry), order), in_order(dx, order), dw});
    images.push_back(upload({permuted(operands[0], order), permuted(dy, order)}));
    parameters.push_back(upload(Arrays(operands.begin() + 1, operands.end())));
  }
  const std::vector<Tensors> results = function(images, parameters);
  for (std::size_t i = 0; i < convs.size(); ++i) {
    for (std::size_t k = 0; const char* what : {"the result", "x's gradient", "w's gradient"}) {
      Array actual = download(results[i][k]);
      // A gradient that has a single term may keep the sign of its zero.
      if (k > 0) std::ranges::replace(actual.values, -Real{0}, Real{0});
      EXPECT_TRUE(agrees(actual, expected[i][k++])) << what << " of " << text_of(convs[i]);
    }
  }
}

}  // namespace

nn::PerAxis per_axis(const Geometry& geometry, std::int64_t WindowAxis::* member) {
  Ints values(geometry.axes.size());
  std::ranges::transform(geometry.axes, values.begin(), member);
  return values;
}

nn::Padding padding_of(const Geometry& geometry) {
  if (!geometry.rule.empty()) return geometry.rule;
  std::vector<nn::Padding::Sides> sides;
  sides.reserve(geometry.axes.size());
  for (const WindowAxis& axis : geometry.axes) sides.emplace_back(axis.before, axis.after);
  return sides;
}

Tensor convolve(const Tensors& operands, const Geometry& geometry) {
  const auto bias = operands.size() > 2 ? std::optional<Operand>(operands[2]) : std::nullopt;
  const nn::PerAxis stride = per_axis(geometry, &WindowAxis::stride);
  const nn::PerAxis dilation = per_axis(geometry, &WindowAxis::dilation);
  const std::size_t which = geometry.axes.size() - 1;
  if (!geometry.is_transposed) {
    return std::array{nn::conv1d, nn::conv2d, nn::conv3d}.at(which)(
        operands[0], operands[1], bias, {stride, padding_of(geometry), dilation, geometry.groups});
  }
  return std::array{nn::conv_transpose1d, nn::conv_transpose2d, nn::conv_transpose3d}.at(which)(
      operands[0], operands[1], bias,
      {stride, padding_of(geometry), per_axis(geometry, &WindowAxis::output_padding), dilation,
       geometry.groups});
}

Geometry random_geometry(Random& random, int spatial_axes) {
  Geometry geometry{.axes = std::vector<WindowAxis>(spatial_axes),
                    .is_transposed = random.one_in(3)};
  if (random.one_in(5)) geometry.rule = random.pick({"same", "same_lower"});
  for (auto& [stride, dilation, before, after, output_padding] : geometry.axes) {
    stride = random.pick({1, 1, 1, 2, 2, 3, 4});
    dilation = random.pick({1, 1, 1, 2, 3});
    if (!geometry.rule.empty()) continue;
    before = random.pick({0, 0, 1, 1, 2, 5});
    after = random.one_in(2) ? before : random.pick({0, 1, 4});
    if (geometry.is_transposed) output_padding = random.between(0, std::max(stride, dilation) - 1);
  }
  return geometry;
}

std::string text_of(const Convolution& conv) {
  return fmt::format("x [{}]{}, w [{}]{}, {}", fmt::join(conv.x, ", "),
                     conv.is_channels_last ? " kept with its channels last" : "",
                     fmt::join(conv.w, ", "), conv.has_bias ? ", a bias" : "",
                     text_of(conv.geometry));
}

Convolution random_convolution(Random& random) {
  const int rank = random.pick({1, 2, 2, 2, 3});
  Convolution conv{.x = {},
                   .w = {},
                   .geometry = random_geometry(random, rank),
                   .has_bias = random.one_in(2),
                   .is_channels_last = random.one_in(3)};
  const std::int64_t groups = conv.geometry.groups = random.pick({1, 1, 1, 2, 3});
  const std::int64_t in = random.pick({1, 1, 2, 3, 4, 8, 17});
  const std::int64_t out = random.pick({1, 2, 3, 5, 8, 19});
  conv.x = {random.between(1, 3), in * groups};
  conv.w = conv.geometry.is_transposed ? Ints{in * groups, out} : Ints{out * groups, in};
  if (random.one_in(8)) conv.x.erase(conv.x.begin());
  const bool is_pointwise = random.one_in(8);
  if (is_pointwise) std::ranges::fill(conv.geometry.axes, WindowAxis{});
  for (int axis = 0; axis < rank; ++axis) {
    conv.x.push_back(random.between(1, std::array{40, 11, 5}.at(rank - 1)));
    conv.w.push_back(is_pointwise ? 1 : random.between(1, 6 - rank));
  }
  try {
    const std::int64_t images =
        std::max(size_of(conv.x), size_of(convolved_shape(conv.x, conv.w, conv.geometry)));
    if (images <= 4000 && images * size_of(conv.w) <= 1'000'000) return conv;
    throw Refused("it is too large");
  } catch (const Refused&) {
    return random_convolution(random);
  }
}

Arrays operands_of(const Convolution& conv, Random& random, DType dtype, Sampler sampler) {
  Arrays operands{random_array(random, dtype, conv.x, sampler),
                  random_array(random, dtype, conv.w, sampler)};
  const std::int64_t outputs =
      conv.geometry.is_transposed ? conv.w[1] * conv.geometry.groups : conv.w[0];
  if (conv.has_bias) operands.push_back(random_array(random, dtype, {outputs}, sampler));
  return operands;
}

std::string expect_convolutions(const Convolutions& convs, const Trial& trial) {
  const auto function = traced(convs, trial.options);
  Random random(1);
  expect_call(function, convs, trial, random);
  return function.dump(Stage::plan);
}

std::int64_t expect_in_turn(const Convolutions& convs, const Trial& trial) {
  const auto function = traced({convs[0]}, trial.options);
  Random random(1);
  for (const Convolution& conv : convs) expect_call(function, {conv}, trial, random);
  return function.report().compilations;
}

}  // namespace jit::test
