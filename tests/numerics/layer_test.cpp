#include <cmath>

#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/op_table.h"
#include "numerics/reference/layers.h"
#include "numerics/samples.h"
#include "support/support.h"

// The functions of jit::nn: masks, finite results, and accuracy.

namespace jit::test {
namespace {

Tensor spelled_out_softmax(const Tensor& x) {
  const Tensor powers = exp(x - max(x, -1, true));
  return powers / sum(powers, -1, true);
}

TEST(Masks, Examples) {
  const Array masked = f32({-kInf, -kInf, 0, -kInf, -kInf, -kInf, 1, kInf, 1, 1, kNan, 1}, {4, 3});
  const Array answer = f32({0, 0, 1, kNan, kNan, kNan, kNan, kNan, kNan, kNan, kNan, kNan}, {4, 3});
  expect_answers({
      {FORMULA(nn::softmax(x)), masked, kNone, answer},
      {FORMULA(spelled_out_softmax(x)), masked, kNone, answer},
      {FORMULA(nn::log_softmax(x)), f32({-kInf, 7}), kNone, f32({-kInf, 0})},
      {FORMULA(nn::cross_entropy(x, y) + 1), f32({-kInf, 7}, {1, 2}), i64({1}), f32({1}, {})},
      {FORMULA(nn::cross_entropy(x, y)), f32({-kInf, 7}, {1, 2}), i64({0}), f32({kInf}, {})},
  });
}

Pair softmax_on(const char* name, int axis) {
  const bool logarithmic = std::string_view(name) == "log_softmax";
  return {name + (" on " + std::to_string(axis)),
          [=](const Tensors& x) {
            return logarithmic ? nn::log_softmax(x[0], axis) : nn::softmax(x[0], axis);
          },
          [=](const Arrays& x) { return softened(name, x[0], axis); }};
}

/// A lane, warp or share of a row that sees only -inf must not turn the row into NaN.
TEST(Masks, ThatCoverAnyPartOfALongRow) {
  Random random(1);
  std::vector<Arrays> calls;
  for (const std::int64_t n : {131, 5, 1031, simulated() ? 2053 : 40'009}) {
    calls.push_back({tabulate(float32, {4, n}, [&](const Ints& at) {
      const std::array is_masked{at[1] < n - 1, at[1] > 0, at[1] % 8 != 3, true};
      return is_masked[at[0]] ? -kInf : moderate_value(random, float32) * 32;
    })});
  }
  expect_agreement(
      {softmax_on("softmax", 1), softmax_on("log_softmax", 1), softmax_on("softmax", 0)}, calls);
}

using Layers = testing::TestWithParam<DType>;

TEST_P(Layers, ActivationsAreWithinTheirBoundsAndFinite) {
  const DType dtype = GetParam();
  Random random(1);
  Reals values = edge_values(dtype);
  while (std::ssize(values) < (simulated() ? 1000 : exhaustive() ? 500'000 : 10'000)) {
    const Real reach = random.pick<Real>({1e-3, 2, 12, 1.2 * std::log(highest(dtype))});
    values.push_back(round_to(random.uniform(-reach, reach), dtype));
  }
  const Array x = vector_of(dtype, values);
  const Arrays results = run(
      [](const Tensors& t) {
        Tensors all;
        for (const Activation& activation : all_activations())
          all.push_back(activation.apply(t[0]));
        return all;
      },
      {x});
  for (auto result = results.begin(); const Activation& activation : all_activations()) {
    EXPECT_TRUE(agrees(*result, activated(activation.name, x), {x})) << activation.name;
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_TRUE(!std::isfinite(values[i]) || std::isfinite(result->values[i]))
          << activation.name << " of " << text_of(values[i]);
    }
    ++result;
  }
}

/// Rows are near 0, far from it, so spread that a square would overflow f16, or tiny.
TEST_P(Layers, RowsAreWithinTheirBounds) {
  const DType dtype = GetParam();
  Random random(1);
  const auto uniform = [&](const Ints& shape, Real low, Real high) {
    return tabulate(dtype, shape,
                    [&](const Ints&) { return round_to(random.uniform(low, high), dtype); });
  };
  std::vector<Arrays> calls;
  for (const auto& [low, high] :
       {std::pair<Real, Real>(-3, 3), {1000, 1030}, {-2000, 2000}, {1e-36, 2e-36}}) {
    calls.push_back({uniform({5, 67}, low, high), uniform({67}, -2, 2), uniform({67}, -2, 2),
                     uniform({5, 67}, 0, 1), i32({0, 66, 13, -1, 13})});
  }
  expect_agreement(
      {softmax_on("softmax", 1),
       softmax_on("log_softmax", 1),
       {"layer_norm", [](const Tensors& x) { return nn::layer_norm(x[0], x[1], x[2]); },
        [](const Arrays& x) { return normalised("layer_norm", {x[0], x[1], x[2]}); }},
       {"rms_norm", [](const Tensors& x) { return nn::rms_norm(x[0], x[1]); },
        [](const Arrays& x) { return normalised("rms_norm", {x[0], x[1]}); }},
       {"cross_entropy", [](const Tensors& x) { return nn::cross_entropy(x[0], x[4], 0.1); },
        [](const Arrays& x) { return cross_entropy_of(x[0], x[4], 1, 0.1); }},
       {"binary_cross_entropy",
        [](const Tensors& x) { return nn::binary_cross_entropy_with_logits(x[0], x[3]); },
        [](const Arrays& x) { return binary_cross_entropy_of(x[0], x[3], 0); }}},
      calls);
}

INSTANTIATE_TEST_SUITE_P(, Layers, testing::ValuesIn(float_dtypes_to_test()), dtype_name);

TEST(ComposedFunctions, StayFinite) {
  expect_answers({
      {FORMULA(nn::softmax(x)), f32({-3e38, 3e38, 3e38}), kNone, f32({0, 0.5, 0.5})},
      {FORMULA(nn::log_softmax(x)), f32({-1000, 0}), kNone, f32({-1000, 0})},
      {FORMULA(nn::cross_entropy(x, y)), f32({1e30, -1e30}, {1, 2}), i64({1}), f32({2e30}, {})},
      {FORMULA(nn::binary_cross_entropy_with_logits(x, y)), f32({1000, -1000}), f32({0, 1}),
       f32({1000}, {})},
      {FORMULA(nn::layer_norm(x) + 1), f32({7, 7}), kNone, f32({1, 1})},
      {FORMULA(round(nn::layer_norm(x) * 1024)), f32({3e38, 1e38}), kNone, f32({1024, -1024})},
      {FORMULA(nn::rms_norm(x)), f16({60000, -60000}), kNone, f16({1, -1})},
  });
}

}  // namespace
}  // namespace jit::test
