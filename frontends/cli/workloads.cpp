// The named workloads. The compiler knows nothing of them.

#include <utility>

#include "models.h"

namespace jit::cli {
namespace {

Tensor poly(Tensor x) { return x + x * x + x * x * x; }

Tensor bias_gelu(Tensor x, Tensor bias) { return nn::gelu(x + bias); }

Tensor softmax(Tensor x) { return nn::softmax(x * 0.125); }

Tensor add_layernorm(Tensor x, Tensor residual, Tensor scale, Tensor bias) {
  return nn::layer_norm(x + residual, scale, bias);
}

Tensor dense_gelu(Tensor x, Tensor weights, Tensor bias) {
  return nn::gelu(matmul(x, weights) + bias);
}

template <class Fn, std::size_t... I>
Subject make_subject(Fn fn, const std::vector<std::vector<std::int64_t>>& shapes,
                     std::index_sequence<I...>) {
  return {
      .compile =
          [=](const Target& target, const Options& options) {
            return trace(fn, options).compile(Spec{float32, shapes[I]}..., target);
          },
      .make_inputs = [=] { return std::vector{seeded_normal(shapes[I], float32, I)...}; },
      .prepare =
          [=](const std::vector<Tensor>& inputs, const Options& options) {
            const auto f = trace(fn, options);
            return Runner{[=] { return std::vector{f(inputs[I]...)}; }, [=] { return f.report(); }};
          },
  };
}

template <class... Parameters>
Subject subject(Tensor (*fn)(Parameters...), const std::vector<std::vector<std::int64_t>>& shapes) {
  return make_subject(fn, shapes, std::index_sequence_for<Parameters...>());
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all{
      {"poly", subject(poly, {{10000, 10000}})},
      {"poly_tiny", subject(poly, {{8}})},
      {"bias_gelu", subject(bias_gelu, {{4096, 1024}, {1024}})},
      {"softmax", subject(softmax, {{4096, 1024}})},
      {"add_layernorm", subject(add_layernorm, {{4096, 1024}, {4096, 1024}, {1024}, {1024}})},
      {"dense_gelu", subject(dense_gelu, {{1024, 384}, {384, 1536}, {1536}})},
      {"encoder", inference(encoder(8, 128, 384, 12, 1536))},
      {"mnist_mlp", training(mlp(64, {784, 512, 256, 10}))},
      {"deep_mlp",
       training(mlp(500, {4, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 1}, 0.1, 0.05))},
      {"lenet", training(lenet(64))},
      {"encoder_train", training(encoder(8, 128, 384, 12, 1536))},
  };
  return all;
}

}  // namespace jit::cli
