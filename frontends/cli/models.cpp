#include "models.h"

#include <cmath>

#include <jit/attention.h>
#include <jit/convolution.h>
#include <jit/pooling.h>

namespace jit::cli {
namespace {

using Key = std::optional<Tensor>;

Model::LayerShape dense_shape(std::int64_t inputs, std::int64_t outputs,
                              double gain = std::sqrt(2)) {
  return {{inputs, outputs}, outputs, gain / std::sqrt(inputs)};
}

Model::LayerShape conv_shape(std::int64_t inputs, std::int64_t outputs, std::int64_t window) {
  return {{outputs, inputs, window, window}, outputs, 1 / std::sqrt(inputs * window * window)};
}

Tensor dense(const Tensor& x, const Layer& layer) {
  return nn::linear(x, layer.weight, layer.bias);
}

Tensor norm(const Tensor& x, const Layer& layer) {
  return nn::layer_norm(x, layer.weight, layer.bias);
}

/// `qkv` has the queries, the keys and the values side by side.
Tensor self_attention(const Tensor& qkv, std::int64_t heads) {
  const Dim batch = qkv.shape()[0];
  const Dim length = qkv.shape()[1];
  std::vector<Tensor> parts = split(qkv, 3, -1);
  for (Tensor& part : parts) part = moveaxis(reshape(part, {batch, length, heads, -1}), 2, 1);
  return reshape(moveaxis(nn::attention(parts[0], parts[1], parts[2]), 1, 2), {batch, length, -1});
}

}  // namespace

Model mlp(std::int64_t batch, const Extents& widths, double dropout, double label_smoothing) {
  const bool is_binary = widths.back() == 1;
  Model model{.input = {batch, widths[0]},
              .labels = is_binary ? Extents{batch, 1} : Extents{batch},
              .label_dtype = is_binary ? float32 : int64,
              .classes = std::max<std::uint32_t>(widths.back(), 2),
              .has_dropout = dropout > 0};
  for (std::size_t i = 0; i + 1 < widths.size(); ++i)
    model.layers.push_back(dense_shape(widths[i], widths[i + 1]));
  model.predict = [=](const Layers& layers, Tensor x, const Key& key) {
    for (std::size_t i = 0; i + 1 < layers.size(); ++i) {
      x = nn::relu(dense(x, layers[i]));
      if (key) x = nn::dropout(x, dropout, random::fold_in(*key, i));
    }
    return dense(x, layers.back());
  };
  model.loss = [=](const Tensor& logits, const Tensor& labels) {
    return is_binary ? nn::binary_cross_entropy_with_logits(logits, labels, label_smoothing)
                     : nn::cross_entropy(logits, labels, label_smoothing);
  };
  return model;
}

Model lenet(std::int64_t batch) {
  const auto predict = [](const Layers& layers, Tensor x, const Key&) {
    x = nn::max_pool2d(nn::conv2d(x, layers[0].weight, layers[0].bias), 2);
    x = nn::max_pool2d(nn::conv2d(x, layers[1].weight, layers[1].bias), 2);
    return dense(nn::relu(dense(reshape(x, {x.shape()[0], -1}), layers[2])), layers[3]);
  };
  return {.input = {batch, 1, 28, 28},
          .labels = {batch},
          .label_dtype = int64,
          .classes = 10,
          .layers = {conv_shape(1, 20, 5), conv_shape(20, 50, 5), dense_shape(800, 500),
                     dense_shape(500, 10)},
          .predict = predict,
          .loss = [](const Tensor& x, const Tensor& y) { return nn::cross_entropy(x, y); }};
}

Model encoder(std::int64_t batch, std::int64_t length, std::int64_t width, std::int64_t heads,
              std::int64_t hidden) {
  const auto predict = [=](const Layers& layers, Tensor x, const Key&) {
    x = norm(x + dense(self_attention(dense(x, layers[0]), heads), layers[1]), layers[2]);
    return norm(x + dense(nn::gelu(dense(x, layers[3])), layers[4]), layers[5]);
  };
  const Model::LayerShape norm_shape{{width}, width, 1};
  return {.input = {batch, length, width},
          .labels = {batch, length, width},
          .layers = {dense_shape(width, 3 * width, 1), dense_shape(width, width, 1), norm_shape,
                     dense_shape(width, hidden), dense_shape(hidden, width, 1), norm_shape},
          .predict = predict,
          .loss = [](const Tensor& x, const Tensor& y) { return mean(square(x - y)); }};
}

}  // namespace jit::cli
