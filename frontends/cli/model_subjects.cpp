#include <memory>
#include <numeric>
#include <random>
#include <utility>

#include "models.h"

namespace jit::cli {
namespace {

struct Batch {
  Tensor x, labels;
};
JIT_STRUCT(Batch, x, labels)

struct State {
  Layers layers;
  optim::AdamState<Layers> adam;
  /// Only for dropout.
  std::optional<Tensor> key;
};
JIT_STRUCT(State, layers, adam, key)

using Deviation = std::optional<double>;
/// Makes a tensor of the first step. Labels of classes have no deviation.
using Leaf = std::function<Tensor(DType, const Extents&, Deviation)>;

Tensor spec_leaf(DType dtype, const Extents& shape, Deviation /*deviation*/) {
  return Spec{dtype, shape};
}

/// Compiles nothing, so that the step's compilation is the first in its process.
Leaf seeded_leaves(std::uint32_t classes) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must be alike
  return [classes, bits = std::mt19937(1), normal = std::normal_distribution<double>()](
             DType dtype, const Extents& shape, Deviation deviation) mutable {
    const auto fill = [&]<class T>(T) {
      std::vector<T> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
      if (deviation != 0) {
        for (T& value : values)
          value = static_cast<T>(deviation ? *deviation * normal(bits) : bits() % classes);
      }
      return tensor(values, shape);
    };
    return dtype == float32 ? fill(0.F) : dtype == int64 ? fill(0L) : fill(0UL);
  };
}

Layers layers_of(const Model& model, const Leaf& leaf, double gain) {
  Layers layers;
  layers.reserve(model.layers.size());
  for (const auto& [weight, outputs, deviation] : model.layers)
    layers.push_back({leaf(float32, weight, gain * deviation), leaf(float32, {outputs}, 0)});
  return layers;
}

std::pair<Tensor, Layers> inference_inputs(const Model& model, const Leaf& leaf) {
  return {leaf(float32, model.input, 1), layers_of(model, leaf, 1)};
}

std::pair<Batch, State> training_inputs(const Model& model, const Leaf& leaf) {
  const Batch batch{leaf(float32, model.input, 1),
                    leaf(model.label_dtype, model.labels, model.classes > 0 ? Deviation() : 1)};
  State state{layers_of(model, leaf, 1),
              {leaf(int64, {}, 0), layers_of(model, leaf, 0), layers_of(model, leaf, 0)},
              {}};
  if (model.has_dropout) state.key = leaf(uint64, {}, 0);
  return {batch, state};
}

std::pair<Tensor, State> train(const Model& model, State state, const Batch& batch) {
  std::optional<Tensor> key;
  if (state.key) std::tie(state.key, key) = random::split(*state.key);
  const auto objective = [&](const Layers& layers) {
    return model.loss(model.predict(layers, batch.x, key), batch.labels);
  };
  const auto [value, grads] = value_and_grad(objective)(state.layers);
  std::tie(state.layers, state.adam) =
      optim::Adam{.rate = 0.001}.update(state.layers, grads, state.adam);
  return {value, state};
}

}  // namespace

Subject inference(const Model& model) {
  const auto traced = [=](const Options& options) {
    return trace(
        [=](const Tensor& x, const Layers& layers) { return model.predict(layers, x, {}); },
        options);
  };
  const auto compile = [=](const Target& target, const Options& options) {
    const auto [x, layers] = inference_inputs(model, spec_leaf);
    return traced(options).compile(x, layers, target);
  };
  const auto prepare = [=](const std::vector<Tensor>& inputs, const Options& options) {
    const auto arguments = detail::unflatten(inference_inputs(model, spec_leaf), inputs);
    const auto f = traced(options);
    return Runner{[=] { return std::vector{f(arguments.first, arguments.second)}; },
                  [=] { return f.report(); }};
  };
  return {compile, [=] { return tree_leaves(inference_inputs(model, seeded_leaves(0))); }, prepare};
}

Subject training(const Model& model) {
  const auto traced = [=](Options options) {
    options.donate = {0};
    return trace([=](const State& state, const Batch& batch) { return train(model, state, batch); },
                 options);
  };
  const auto compile = [=](const Target& target, const Options& options) {
    const auto [batch, state] = training_inputs(model, spec_leaf);
    return traced(options).compile(state, batch, target);
  };
  const auto prepare = [=](const std::vector<Tensor>& inputs, const Options& options) {
    const auto now = std::make_shared<std::pair<Batch, State>>(
        detail::unflatten(training_inputs(model, spec_leaf), inputs));
    const auto f = traced(options);
    const auto step = [=] {
      auto& [batch, state] = *now;
      std::vector<Tensor> results(1);
      std::tie(results[0], state) = f(std::move(state), batch);
      detail::for_each_tensor(state, [&](const Tensor& leaf) { results.push_back(leaf); });
      return results;
    };
    return Runner{step, [=] { return f.report(); }};
  };
  return {compile,
          [=] { return tree_leaves(training_inputs(model, seeded_leaves(model.classes))); },
          prepare};
}

}  // namespace jit::cli
