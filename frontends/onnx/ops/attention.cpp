// Attention and rotary positions. Both work on [batch, heads, length, features].

#include "frontends/cpp/attention.h"

#include <cmath>

#include "frontends/onnx/ops/common.h"

namespace jit::onnx::detail {
namespace {

using jit::detail::grouped_matmul;

/// An input of [batch, length, heads * features] is split by the attribute `count`.
Tensor by_heads(const Node& node, int input, std::string_view name, std::string_view count) {
  Tensor x = node.input(input);
  require_rank(name, x, 3, 4);
  const Shape shape = x.shape();
  if (x.ndim() == 4) {
    const auto heads = node.get<std::int64_t>(count, 0);
    if (heads != 0 && !assume_equal(shape[1], heads))
      fail("'{}' of shape {} does not have {} heads", name, describe(shape), heads);
    return x;
  }
  const auto heads = node.get<std::int64_t>(count);
  if (heads < 1 || !assume_equal(shape[2] % heads, 0))
    fail("'{}' of shape {} does not divide into {} heads", name, describe(shape), heads);
  return moveaxis(reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), 2, 1);
}

/// Back in the layout of the first input.
Tensor like_input(const Node& node, const Tensor& x) {
  const Shape shape = x.shape();
  if (node.input(0).ndim() == 4) return x;
  return reshape(moveaxis(x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

Tensor scaled_scores(const Node& node, const Tensor& queries, const Tensor& keys) {
  const std::optional<double> given = node.find<double>("scale");
  const Tensor scale = given ? *given : rsqrt(queries.shape()[3]);
  if (!is_half(queries.dtype())) return grouped_matmul(queries, matrix_transpose(keys)) * scale;
  // Their product might overflow before it is scaled.
  return grouped_matmul(queries * sqrt(scale), matrix_transpose(keys * sqrt(scale)));
}

/// What the mask, causality and padding add to scores of that shape. Empty if there are none.
std::optional<Tensor> bias_for(const Node& node, const Shape& shape, const Dim& past) {
  const DType dtype = node.value(0).dtype();
  const auto only_where = [&](const Tensor& is_seen) {
    return where(is_seen, zeros({}, dtype), -INFINITY);
  };
  std::optional<Tensor> bias;
  const auto add_bias = [&](const Tensor& term) { bias = bias ? *bias + term : term; };

  if (node.has_input(3)) {
    Tensor mask = node.input(3);
    require_rank("attn_mask", mask, 1, 4);
    mask = mask.dtype() == bool_ ? only_where(mask) : mask.astype(dtype);
    if (!assume_equal(mask.shape()[-1], shape[3])) {
      if (!assume_at_most(mask.shape()[-1], shape[3]))
        fail("a mask of shape {} exceeds scores of {}", describe(mask.shape()), describe(shape));
      std::vector<std::pair<Dim, Dim>> widths(mask.ndim(), {0, 0});
      widths.back().second = shape[3] - mask.shape()[-1];
      mask = pad(mask, widths, -INFINITY);
    }
    add_bias(broadcast_to(mask, shape));
  }
  const Tensor key = arange(shape[3]);
  if (node.get("is_causal", false))
    add_bias(only_where(key <= expand_dims(arange(shape[2]), 1) + past));
  if (node.has_input(6)) {
    require_shape("nonpad_kv_seqlen", node.input(6), {shape[0]});
    add_bias(only_where(key < along(node.input(6), 0, 4)));
  }
  return bias;
}

/// Here the standard and ONNX Runtime give different results, so a model could mean either.
void refuse_disputed(const Node& node) {
  const bool is_causal = node.get("is_causal", false);
  const bool hides_keys =
      is_causal || node.has_input(6) || (node.has_input(3) && node.value(3).dtype() == bool_);
  if (hides_keys && node.get("softcap", 0.0) > 0)
    refuse("softcap with is_causal, a bool mask or nonpad_kv_seqlen is not supported");
  if (is_causal && node.has_input(6)) refuse("is_causal with nonpad_kv_seqlen is not supported");
}

Outputs attention(const Node& node) {
  refuse_disputed(node);
  const Tensor queries = by_heads(node, 0, "Q", "q_num_heads");
  Tensor keys = by_heads(node, 1, "K", "kv_num_heads");
  Tensor values = by_heads(node, 2, "V", "kv_num_heads");
  const Dim groups = keys.shape()[1];
  require_shape("K", keys, {queries.shape()[0], groups, keys.shape()[2], queries.shape()[3]});
  require_shape("V", values, joined(sizes_of(keys, 0, 3), {values.shape()[3]}));
  if (groups == 0 || !assume_equal(queries.shape()[1] % groups, 0)) {
    fail("the heads of queries {} do not divide among those of keys {}", describe(queries.shape()),
         describe(keys.shape()));
  }

  if (node.has_input(4) != node.has_input(5)) fail("past_key and past_value go together");
  Dim past = 0;
  if (node.has_input(4)) {
    keys = concat({node.input(4), keys}, 2);
    values = concat({node.input(5), values}, 2);
    past = node.value(4).shape()[2];
  }

  const Tensor scores = scaled_scores(node, queries, keys);
  const std::optional<Tensor> bias = bias_for(node, scores.shape(), past);
  const Tensor masked = bias ? scores + *bias : scores;
  const double cap = node.get("softcap", 0.0);
  const Tensor capped = cap > 0 ? tanh(masked / cap) * cap : masked;
  const DType precision = node.get("softmax_precision", scores.dtype());
  if (!is_float(precision)) fail("softmax_precision must be a float, got {}", precision);
  const Tensor logits = capped.astype(precision);
  const bool may_hide_all = node.has_input(3) || node.has_input(6);
  const Tensor weights = (may_hide_all ? jit::detail::masked_softmax(logits) : nn::softmax(logits))
                             .astype(scores.dtype());

  const Tensor stages[] = {scores, masked, capped, weights};
  const auto stage = node.get<std::int64_t>("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) fail("qk_matmul_output_mode must be 0 to 3, got {}", stage);
  const Tensor mixed = grouped_matmul(weights, values).astype(queries.dtype());
  return {like_input(node, mixed), keys, values, stages[stage]};
}

Outputs rotary_embedding(const Node& node) {
  const Tensor x = by_heads(node, 0, "X", "num_heads");
  const auto asked = node.get<std::int64_t>("rotary_embedding_dim", 0);
  const Dim features = asked != 0 ? asked : x.shape()[3];
  if (asked < 0 || !assume_at_most(features, x.shape()[3]) || !assume_equal(features % 2, 0))
    fail("cannot rotate {} features of {} in pairs", describe({features}), describe(x.shape()));
  const Dim pairs = features / 2;

  const auto table = [&](int input, std::string_view name) {
    const Tensor cache = node.input(input);
    const Tensor rows = node.has_input(3) ? take(cache, node.input(3), 0) : cache;
    require_rank(name, cache, node.has_input(3) ? 2 : 3, node.has_input(3) ? 2 : 3);
    require_shape(name, cache, joined(sizes_of(cache, 0, cache.ndim() - 1), {pairs}));
    return expand_dims(broadcast_to(rows, {x.shape()[0], x.shape()[2], pairs}), 1);
  };
  const Tensor cosine = table(1, "cos_cache");
  const Tensor sine = table(2, "sin_cache");

  // The two members of a pair are neighbours, or are a half apart.
  const std::vector<Tensor> parts = split(x, {features}, 3);
  const int member = node.get("interleaved", false) ? 4 : 3;
  const Shape paired = joined(sizes_of(x, 0, 3), member == 4 ? Shape{pairs, 2} : Shape{2, pairs});
  const std::vector<Tensor> pair = unstack(reshape(parts[0], paired), member);
  const Tensor turned =
      stack({cosine * pair[0] - sine * pair[1], sine * pair[0] + cosine * pair[1]}, member);
  return like_input(node, concat({reshape(turned, parts[0].shape()), parts[1]}, 3));
}

}  // namespace

void add_attention(Registry& registry) {
  registry.add("Attention", attention);
  registry.add("RotaryEmbedding", rotary_embedding);
}

}  // namespace jit::onnx::detail
