#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "subject.h"

// The networks of the named workloads.

namespace jit::cli {

using Extents = std::vector<std::int64_t>;

/// A norm's scale counts as its weight.
struct Layer {
  Tensor weight, bias;
};
JIT_STRUCT(Layer, weight, bias)
using Layers = std::vector<Layer>;

struct Model {
  /// Its weights start as normal values, and its bias as zeros.
  struct LayerShape {
    Extents weight;
    std::int64_t outputs;
    double deviation;
  };

  Extents input;
  Extents labels;
  DType label_dtype = float32;
  /// Without any, the labels are normal values.
  std::uint32_t classes = 0;
  std::vector<LayerShape> layers{};
  bool has_dropout = false;

  std::function<Tensor(const Layers&, Tensor x, const std::optional<Tensor>& key)> predict{};
  std::function<Tensor(const Tensor& predicted, const Tensor& labels)> loss{};
};

/// Dense layers with ReLU between them. With one output it has two classes.
Model mlp(std::int64_t batch, const Extents& widths, double dropout = 0,
          double label_smoothing = 0);
Model lenet(std::int64_t batch);
/// One post-norm BERT layer.
Model encoder(std::int64_t batch, std::int64_t length, std::int64_t width, std::int64_t heads,
              std::int64_t hidden);

/// A step gives the prediction.
Subject inference(const Model& model);
/// A step gives the loss and the new state. The state is donated.
Subject training(const Model& model);

}  // namespace jit::cli
