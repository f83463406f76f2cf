// Convolutions, and the sum of overlapping blocks.

#include <algorithm>

#include <jit/convolution.h>

#include "frontends/cpp/gradients/rules.h"
#include "frontends/cpp/op.h"
#include "frontends/onnx/ops/geometry.h"

namespace jit::onnx::detail {
namespace {

Geometry geometry_of(const Node& node, const Tensor& x, const Tensor& w) {
  Geometry geometry(node, spatial_rank(x));
  require_rank("W", w, x.ndim(), x.ndim());
  const auto taps = node.find<Integers>("kernel_shape");
  if (taps && !std::ranges::equal(Shape(*taps), sizes_of(w, 2), assume_equal))
    fail("kernel_shape is {}, but 'W' has shape {}", describe(*taps), describe(w.shape()));
  return geometry;
}

std::int64_t groups_of(const Node& node) { return node.get<std::int64_t>("group", 1); }

/// The sizes that a transposed convolution must give, unless its pads decide them.
std::optional<Shape> asked_sizes(const Node& node, const Geometry& geometry, const Tensor& x) {
  if (node.find<Integers>("output_shape")) return list_of(node, "output_shape", geometry.rank, 1);
  if (!geometry.padding.rule.starts_with("same")) return std::nullopt;
  Shape sizes = sizes_of(x, 2);
  for (int axis = 0; axis < geometry.rank; ++axis)
    sizes[axis] = sizes[axis] * geometry.strides[axis];
  return sizes;
}

Outputs transposed_convolution(const Node& node) {
  const Tensor x = node.input(0);
  const Tensor w = node.input(1);
  const Geometry geometry = geometry_of(node, x, w);
  Integers extra = list_of(node, "output_padding", geometry.rank, 0);
  nn::Padding padding = geometry.padding;
  if (const std::optional<Shape> sizes = asked_sizes(node, geometry, x)) {
    std::vector<nn::Padding::Sides> cuts(geometry.rank, 0);
    for (int axis = 0; axis < geometry.rank; ++axis) {
      const Dim whole = (x.shape()[axis + 2] - 1) * geometry.strides[axis] + extra[axis] +
                        (w.shape()[axis + 2] - 1) * geometry.dilations[axis] + 1;
      const std::int64_t excess = (whole - (*sizes)[axis]).value();
      if (excess < 0) {
        extra[axis] = checked_add(extra[axis], checked_multiply(excess, -1));
      } else {
        const std::int64_t before = padding.rule == "same" ? excess / 2 : excess - excess / 2;
        cuts[axis] = {before, excess - before};
      }
    }
    padding = cuts;
  }
  return geometry.among(nn::conv_transpose1d, nn::conv_transpose2d, nn::conv_transpose3d)(
      x, w, node.optional_input(2),
      {geometry.strides, padding, extra, geometry.dilations, groups_of(node)});
}

/// The adjoint of cutting an image into windows.
Outputs image_of_columns(const Node& node) {
  const Tensor columns = node.input(0);
  const Shape sizes = node.sizes(1);
  const Shape taps = node.sizes(2);
  require_rank("input", columns, 3, 3);
  if (sizes.empty() || sizes.size() != taps.size() ||
      !std::ranges::all_of(sizes, [](const Dim& size) { return assume_at_most(0, size); }))
    fail("blocks of shape {} cannot make an image of {}", describe(taps), describe(sizes));
  const int rank = static_cast<int>(sizes.size());
  const jit::detail::Windows windows = Geometry(node, rank).windows(taps, sizes);

  const Shape planes{columns.shape()[0], columns.shape()[1] / product(taps)};
  Sizes padded{jit::detail::size_of(planes[0]), jit::detail::size_of(planes[1])};
  Sizes indices = identity_map(2);
  Sizes counts(rank);
  for (int axis = 0; const jit::detail::Window& window : windows) {
    padded.push_back(window.before + jit::detail::size_of(sizes[axis]) + window.after);
    indices.push_back(Size::index(2 + axis) * window.dilation +
                      Size::index(2 + rank + axis) * window.stride);
    counts[axis++] = window.positions;
  }
  const Shape positions = jit::detail::dims_of(counts);
  require_shape("input", columns, {planes[0], planes[1] * product(taps), product(positions)});

  const Tensor blocks = reshape(columns, joined(joined(planes, taps), positions));
  Tensor image = jit::detail::view_gradient(padded, indices, blocks).astype(columns.dtype());
  for (int axis = 0; axis < rank; ++axis) {
    const Dim before = windows[axis].before.constant().value();
    image = slice(image, 2 + axis, {before, before + sizes[axis]});
  }
  return image;
}

}  // namespace

Tensor convolved(const Node& node, const Tensor& x, const Tensor& w,
                 const std::optional<Tensor>& bias) {
  const Geometry geometry = geometry_of(node, x, w);
  return geometry.among(nn::conv1d, nn::conv2d, nn::conv3d)(
      x, w, bias, {geometry.strides, geometry.padding, geometry.dilations, groups_of(node)});
}

void add_convolutions(Registry& registry) {
  registry.add("Col2Im", image_of_columns);
  registry.add("Conv", [](const Node& node) {
    return convolved(node, node.input(0), node.input(1), node.optional_input(2));
  });
  registry.add("ConvTranspose", transposed_convolution);
}

}  // namespace jit::onnx::detail
