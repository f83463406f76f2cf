// Pools, over windows or over whole images.

#include <algorithm>

#include <jit/pooling.h>

#include "frontends/onnx/ops/geometry.h"

namespace jit::onnx::detail {
namespace {

Integers kernel_shape(const Node& node, int rank) {
  node.get<Integers>("kernel_shape");  // it has no default
  return list_of(node, "kernel_shape", rank, 1);
}

struct Pool : Geometry {
  explicit Pool(const Node& node)
      : Geometry(node, spatial_rank(node.input(0))),
        taps(kernel_shape(node, rank)),
        ceil_mode(node.get("ceil_mode", false)) {
    // The standard's formula rounds down all the same, and its shape inference rounds up.
    if (ceil_mode && padding.rule == "valid")
      refuse("ceil_mode with the auto_pad 'VALID' is not supported");
  }

  Tensor windows_of(const Tensor& x, const Tensor& fill) const {
    return jit::detail::windows_of(x, windows(taps, sizes_of(x, 2), ceil_mode), fill);
  }
  /// Of what `windows_of` gives.
  Integers tap_axes() const { return axes_from(2 + rank, 2 + 2 * rank); }

  Integers taps;
  bool ceil_mode;
};

/// From row-major positions in `x` to those with the spatial axes of each image reversed.
Tensor column_major(Tensor positions, const Tensor& x) {
  Tensor within = zeros({}, int64);
  for (int axis = x.ndim() - 1; axis >= 2; --axis) {
    const Dim size = x.shape()[axis];
    within = within * size + positions % size;
    positions = floor_divide(positions, size);
  }
  return positions * product(sizes_of(x, 2)) + within;
}

Outputs max_pool(const Node& node) {
  const Tensor x = node.input(0);
  const Pool pool(node);
  const Tensor y = pool.among(nn::max_pool1d, nn::max_pool2d, nn::max_pool3d)(
      x, pool.taps, {pool.strides, pool.padding, pool.dilations, pool.ceil_mode});
  const auto order = node.get<std::int64_t>("storage_order", 0);
  if (order != 0 && order != 1) fail("storage_order must be 0 or 1, got {}", order);
  if (!node.has_output(1)) return y;

  // The first of the winners. Padding lies behind them all.
  const Tensor values = pool.windows_of(x, 0);
  const Tensor positions = pool.windows_of(reshape(arange(x.size()), x.shape()), INT64_MAX);
  const Tensor wins = (values == expand_dims(y, pool.tap_axes())) | isnan(values);
  const Tensor first = min(where(wins, positions, INT64_MAX), pool.tap_axes());
  return {y, order == 0 ? first : column_major(first, x)};
}

Outputs average_pool(const Node& node) {
  const Pool pool(node);
  return pool.among(nn::avg_pool1d, nn::avg_pool2d, nn::avg_pool3d)(
      node.input(0), pool.taps,
      {pool.strides, pool.padding, pool.dilations, pool.ceil_mode,
       node.get("count_include_pad", false)});
}

Tensor norm_over(const Node& node, const Tensor& x, const Integers& axes, bool keepdims) {
  const auto p = node.get<std::int64_t>("p", 2);
  if (p < 1) fail("p must be at least 1, got {}", p);
  const Tensor size = abs(widened(x));
  const auto power = static_cast<double>(p);
  const Tensor norm = p == 1   ? sum(size, axes, keepdims)
                      : p == 2 ? sqrt(sum(square(size), axes, keepdims))
                               : pow(sum(pow(size, power), axes, keepdims), 1 / power);
  return norm.astype(x.dtype());
}

Outputs norm_pool(const Node& node) {
  const Pool pool(node);
  return norm_over(node, pool.windows_of(node.input(0), 0), pool.tap_axes(), false);
}

Outputs global_norm_pool(const Node& node) {
  const Tensor x = node.input(0);
  return norm_over(node, x, axes_from(2, 2 + spatial_rank(x)), true);
}

Outputs unpooled(const Node& node) {
  const Tensor x = node.input(0);
  require_shape("I", node.input(1), x.shape());
  const Geometry geometry(node, spatial_rank(x));
  const Integers taps = kernel_shape(node, geometry.rank);
  Shape shape = x.shape();
  for (int axis = 0; const auto [before, after] : geometry.padding.sides) {
    shape[axis + 2] = (shape[axis + 2] - 1) * geometry.strides[axis] + taps[axis] - before - after;
    if (!assume_at_most(0, shape[axis++ + 2]))
      fail("the pads are larger than the result, whose shape would be {}", describe(shape));
  }
  // The standard's test counts the indices in `shape`, and ONNX Runtime in `output_shape`.
  if (node.has_input(2) && !std::ranges::equal(node.sizes(2), shape, assume_equal)) {
    refuse("the output_shape {} is not supported, only {}", describe(node.sizes(2)),
           describe(shape));
  }
  const Tensor flat = scatter(zeros({product(shape)}, x.dtype()),
                              reshape(node.input(1), {x.size()}), reshape(x, {x.size()}), 0);
  return reshape(flat, shape);
}

}  // namespace

void add_pools(Registry& registry) {
  registry.add("AveragePool", average_pool);
  registry.add("GlobalAveragePool",
               [](const Node& node) { return nn::global_avg_pool(node.input(0)); });
  registry.add("GlobalLpPool", global_norm_pool);
  registry.add("GlobalMaxPool",
               [](const Node& node) { return nn::global_max_pool(node.input(0)); });
  registry.add("LpPool", norm_pool);
  registry.add("MaxPool", max_pool);
  registry.add("MaxUnpool", unpooled);
}

}  // namespace jit::onnx::detail
