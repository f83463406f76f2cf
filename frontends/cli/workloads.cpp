// The named workloads. The compiler knows nothing of them.

#include <numbers>
#include <utility>

#include "subject.h"

namespace jit::cli {
namespace {

Tensor poly(Tensor x) { return x + x * x + x * x * x; }

Tensor bias_gelu(Tensor x, Tensor bias) {
  const Tensor y = x + bias;
  return 0.5 * y * (1 + erf(y * (1 / std::numbers::sqrt2)));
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
  };
  return all;
}

}  // namespace jit::cli
