// Each is computed in f32, or in f64 if the input or `stash_type` is, and rounded once.

#include "frontends/cpp/channel_norms.h"
#include "frontends/onnx/ops/common.h"

namespace jit::onnx::detail {
namespace {

double epsilon_of(const Node& node) { return node.get("epsilon", double{1e-5F}); }

DType stash_dtype(const Node& node) {
  const DType dtype = node.get("stash_type", float32);
  if (!is_float(dtype)) fail("stash_type must be a float, got {}", dtype);
  return dtype;
}

Tensor stashed_input(const Node& node) {
  return stash_dtype(node) == float64 ? node.input(0).astype(float64) : widened(node.input(0));
}

/// Input `i`, which must broadcast to `x`.
Tensor weight_for(const Tensor& x, const Node& node, int i) {
  return broadcast_to(node.input(i).astype(x.dtype()), x.shape());
}

// In these two, the shape of the ones is what names the axes.

Outputs layer_normalization(const Node& node) {
  const Tensor x = stashed_input(node);
  const int first = axis_in(node.get<std::int64_t>("axis", -1), x.ndim());
  const double epsilon = epsilon_of(node);
  Tensor y = nn::layer_norm(x, ones(sizes_of(x, first)), {}, epsilon) * weight_for(x, node, 1);
  if (node.has_input(2)) y += weight_for(x, node, 2);
  y = y.astype(node.value(0).dtype());
  if (node.output_count() == 1) return y;

  const Integers axes = axes_from(first, x.ndim());
  return {y, mean(x, axes, true).astype(stash_dtype(node)),
          rsqrt(var(x, axes, true) + epsilon).astype(stash_dtype(node))};
}

Outputs rms_normalization(const Node& node) {
  const Tensor x = stashed_input(node);
  const int first = axis_in(node.get<std::int64_t>("axis", -1), x.ndim());
  const Tensor unit = nn::rms_norm(x, ones(sizes_of(x, first)), epsilon_of(node));
  return (unit * weight_for(x, node, 1)).astype(node.value(1).dtype());
}

/// Normalises each group of channels. The weights are per channel, or per group.
Tensor by_groups(const Node& node, const Tensor& x, const Dim& groups, const Dim& channels_each,
                 bool weighs_groups) {
  const Shape group{channels_each, product(sizes_of(x, 2))};
  const Tensor grouped = reshape(x, joined({x.shape()[0], groups}, group));
  const auto weight = [&](int input, std::string_view name) {
    const Dim each = weighs_groups ? 1 : channels_each;
    require_shape(name, node.input(input), {groups * each});
    return reshape(node.input(input).astype(x.dtype()), {groups, each, 1});
  };
  const Tensor unit = nn::layer_norm(grouped, ones(group), {}, epsilon_of(node));
  const Tensor y = unit * weight(1, "scale") + weight(2, "bias");
  return reshape(y, x.shape()).astype(node.value(0).dtype());
}

Outputs group_normalization(const Node& node) {
  const Tensor x = stashed_input(node);
  require_rank("X", x, 2);
  const auto groups = node.get<std::int64_t>("num_groups");
  if (groups < 1 || !assume_equal(x.shape()[1] % groups, 0))
    fail("the channels of shape {} do not divide into {} groups", describe(x.shape()), groups);
  return by_groups(node, x, groups, x.shape()[1] / groups, node.opset() < 21);
}

Outputs instance_normalization(const Node& node) {
  const Tensor x = widened(node.input(0));
  require_rank("input", x, 2);
  return by_groups(node, x, x.shape()[1], 1, true);
}

/// The standard's definition subtracts two large squares, which cancel.
Outputs mean_variance_normalization(const Node& node) {
  const Tensor x = widened(node.input(0));
  Integers axes = node.get("axes", Integers{0, 2, 3});
  if (axes.empty()) axes = axes_from(0, x.ndim());
  return ((x - mean(x, axes, true)) / (x.std(axes, true) + 1e-9)).astype(node.value(0).dtype());
}

Outputs lp_normalization(const Node& node) {
  const Tensor x = widened(node.input(0));
  const auto axis = node.get<std::int64_t>("axis", -1);
  const auto p = node.get<std::int64_t>("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2, got {}", p);
  const Tensor norm = p == 1 ? sum(abs(x), axis, true) : sqrt(sum(square(x), axis, true));
  return where(norm == 0, 0, x / norm).astype(node.value(0).dtype());
}

Outputs batch_normalization(const Node& node) {
  const Tensor given = node.input(0);
  require_rank("X", given, 1);
  const Tensor x = given.ndim() == 1 ? expand_dims(given, 1) : given;
  const nn::RunningStats running{node.input(3), node.input(4)};
  const auto as_given = [&](const Tensor& y) { return reshape(y, given.shape()); };
  const double momentum = node.get("momentum", double{0.9F});
  const bool gives_stats = node.has_output(1) || node.has_output(2);
  if (!node.get("training_mode", node.opset() < 14 && gives_stats)) {
    if (gives_stats) fail("it has statistics as outputs, but no training_mode");
    return as_given(nn::batch_norm(x, running, node.input(1), node.input(2), epsilon_of(node)));
  }

  const Tensor y =
      nn::batch_norm_training(x, running, node.input(1), node.input(2), epsilon_of(node)).first;
  // Unlike PyTorch's, the running variance is biased.
  const auto [mean, variance] = jit::detail::channel_moments(x);
  const auto moved = [&](const Tensor& old, const Tensor& seen) {
    return (old.astype(float64) * momentum + seen * (1 - momentum)).astype(old.dtype());
  };
  return {as_given(y), moved(running.mean, mean), moved(running.variance, variance)};
}

Outputs local_response_normalization(const Node& node) {
  const auto size = node.get<std::int64_t>("size");
  if (size < 1) fail("size must be at least 1, got {}", size);
  return jit::detail::local_response_norm(
      node.input(0), (size - 1) / 2, size / 2,
      {node.get("alpha", double{1e-4F}), node.get("beta", 0.75), node.get("bias", 1.0)});
}

}  // namespace

void add_normalizations(Registry& registry) {
  registry.add("BatchNormalization", batch_normalization);
  registry.add("GroupNormalization", group_normalization);
  registry.add("InstanceNormalization", instance_normalization);
  registry.add("LRN", local_response_normalization);
  registry.add("LayerNormalization", layer_normalization);
  registry.add("LpNormalization", lp_normalization);
  registry.add("MeanVarianceNormalization", mean_variance_normalization);
  registry.add("RMSNormalization", rms_normalization);
}

}  // namespace jit::onnx::detail
