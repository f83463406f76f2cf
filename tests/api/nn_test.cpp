#include <cfloat>
#include <cmath>

#include "api/op_check.h"

namespace jit::test {
namespace {

constexpr double kTolerance = 1e-6;

std::vector<double> each(std::vector<double> values, double (*function)(double)) {
  for (double& value : values) value = function(value);
  return values;
}

TEST(Nn, Activations) {
  const std::vector<double> values{-FLT_MAX, -200, -2, 0, 0.5, 3, 200, FLT_MAX, NAN};
  const auto ops = [&](const Tensor& x, Expect& expect) {
    expect(nn::relu(x), {9}, {0, 0, 0, 0, 0.5, 3, 200, FLT_MAX, NAN});
    expect(nn::relu(x[Slice{2, 6}].astype(int8)), {4}, {0, 0, 0, 3}, int8);
    expect(nn::sigmoid(x), {9}, each(values, [](double v) { return 1 / (1 + std::exp(-v)); }));
    expect(nn::silu(x), {9}, each(values, [](double v) { return v / (1 + std::exp(-v)); }));
    expect(nn::gelu(x), {9},
           each(values, [](double v) { return v / 2 * std::erfc(-v / std::sqrt(2)); }));
    expect(nn::gelu(x, "tanh"), {9}, each(values, [](double v) {
             return v / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)));
           }));
    expect(nn::sigmoid(x[3].astype(int32)), {}, {0.5});
    expect(nn::gelu(x[4].astype(bfloat16)), {}, {0.345703125}, bfloat16);
  };
  check_ops(tensor(values).astype(float32), ops, kTolerance);
}

TEST(Nn, Softmax) {
  const float inf = INFINITY;
  const double low = 1 / (1 + M_E);
  const auto ops = [&](const Tensor& x, Expect& expect) {
    expect(nn::softmax(x), {4, 2}, {low, 1 - low, 0, 1, 1, 0, NAN, NAN});
    expect(nn::softmax(x[Slice{0, 2}], 0), {2, 2}, {1, 1, 0, 0});
    expect(nn::softmax(x[Slice{0, 2}], {0, 1}), {2, 2}, {low, 1 - low, 0, 0});
    expect(nn::log_softmax(x[Slice{0, 2}]), {2, 2}, {std::log(low), std::log(1 - low), -inf, 0});
    expect(nn::softmax(x[Slice{4}], 0), {0, 2}, {});
    expect(nn::softmax(x[0].astype(float16)), {2}, {0.26904296875, 0.73095703125}, float16);
  };
  check_ops(tensor<float>({1000, 1001, -inf, 0, FLT_MAX, -FLT_MAX, -inf, -inf}, {4, 2}), ops,
            kTolerance);
}

TEST(Nn, Norms) {
  const auto ops = [](const Tensor& x, Expect& expect) {
    const Tensor scale = tensor({2.F, 3.F});
    const double unit = 3 / std::sqrt(9 + 1e-5);
    expect(nn::layer_norm(x, scale, scale), {2, 2}, {2 - 2 * unit, 3 + 3 * unit, 2, 3});
    expect(nn::layer_norm(x, {}, {}, 7), {2, 2}, {-0.75, 0.75, 0, 0});
    expect(nn::layer_norm(x, {}, ones({2, 2}), 4.5), {2, 2}, {0, 2, 1, 1});
    expect(nn::rms_norm(x, scale), {2, 2}, {0.4, 4.2, 2, 3});
    expect(nn::rms_norm(x[1], {}, 9), {2}, {0.8, 0.8});
    expect(nn::rms_norm((x[1] * 1000).astype(float16), scale), {2}, {2, 3}, float16);
  };
  check_ops(tensor({1.F, 7.F, 4.F, 4.F}, {2, 2}), ops, kTolerance);
}

TEST(Nn, NormsDoNotOverflow) {
  const auto ops = [](const Tensor& x, Expect& expect) {
    expect(nn::layer_norm(x), {3, 2}, {1, -1, 0, 0, -1, 1});
    expect(nn::rms_norm(x), {3, 2}, {1, -1, 1, 1, 0.2, 1.4});
    expect(nn::layer_norm(x.astype(float64) * 0x1p896), {3, 2}, {1, -1, 0, 0, -1, 1}, float64);
  };
  check_ops(tensor({FLT_MAX, -FLT_MAX, FLT_MAX, FLT_MAX, 1e20F, 7e20F}, {3, 2}), ops, kTolerance);
}

TEST(Nn, Linear) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(nn::linear(x, matrix_transpose(x)), {2, 2}, {5, 14, 14, 50});
    expect(nn::linear(x, matrix_transpose(x), x[{ellipsis, 1}]), {2, 2}, {6, 18, 15, 54});
  });
}

TEST(Nn, CrossEntropy) {
  // The probabilities are 1/8, 2/8 and 5/8, and then 0, 1/2 and 1/2.
  const auto ops = [](const Tensor& x, Expect& expect) {
    const Tensor labels = tensor({1, -1});
    const double plain = (std::log(4) + std::log(2)) / 2;
    const double uniform = (std::log(8) + std::log(4) + std::log(1.6)) / 3;
    expect(nn::cross_entropy(x, labels), {}, {plain});
    expect(nn::cross_entropy(x, labels, asarray(0.0)), {}, {plain});
    expect(nn::cross_entropy(x, one_hot(labels, 3, float32)), {}, {plain});
    expect(nn::cross_entropy(expand_dims(x, -1), expand_dims(labels, -1)), {}, {plain});
    expect(nn::cross_entropy(expand_dims(x), expand_dims(labels), 0, -1), {}, {plain});
    expect(nn::cross_entropy(x[0], 1, 0.25), {}, {0.75 * std::log(4) + 0.25 * uniform});
    expect(nn::cross_entropy(x[1], 0), {}, {INFINITY});
    expect(nn::cross_entropy(x[Slice{2}], labels[Slice{2}]), {}, {NAN});
    expect(nn::cross_entropy(tensor({FLT_MAX, -FLT_MAX}), 0, 0.5), {}, {FLT_MAX / 2});
  };
  check_ops(tensor<float>({0, std::log(2.F), std::log(5.F), -INFINITY, 900, 900}, {2, 3}), ops,
            kTolerance);
}

TEST(Nn, BinaryCrossEntropy) {
  // The probabilities are 3/4 and 1/5.
  const auto ops = [](const Tensor& x, Expect& expect) {
    const auto loss = [](double a, double b) {
      return -(a * std::log(0.75) + (1 - a) * std::log(0.25) + b * std::log(0.2) +
               (1 - b) * std::log(0.8)) /
             2;
    };
    expect(nn::binary_cross_entropy_with_logits(x, tensor({1.F, 0.25F})), {}, {loss(1, 0.25)});
    expect(nn::binary_cross_entropy_with_logits(x, x < 0, 0.2), {}, {loss(0.1, 0.9)});
    expect(nn::binary_cross_entropy_with_logits(sign(x) * FLT_MAX, x < 0), {}, {FLT_MAX});
    expect(nn::binary_cross_entropy_with_logits(x * INFINITY, x > 0), {}, {0});
  };
  check_ops(tensor({std::log(3.F), -std::log(4.F)}), ops, kTolerance);
}

TEST(Nn, OneCompilationServesEverySize) {
  check_one_compilation(
      {{3, 5, 4}, {1, 1, 4}, {0, 2, 4}, {2, 0, 4}, {2, 19, 4}}, [](const Tensor& x) {
        const Tensor w = reshape(arange(16, float32, x.device()), {4, 4}) / 16;
        return std::vector{nn::softmax(x, 1), nn::layer_norm(nn::linear(x, w), w[1], w[2]),
                           nn::cross_entropy(x, argmin(x, -1), 0.1, -1),
                           nn::binary_cross_entropy_with_logits(x, x > 1)};
      });
}

TEST(Nn, ALayerIsMarkedAndCitesOnlyTheUsersLine) {
  const auto f =
      trace([](const Tensor& x) { return nn::log_softmax(nn::layer_norm(x))[argmax(x).ndim()]; });
  const std::string text = f.compile(Spec{float32, {2, "n"}}, "cpu").dump(Stage::traced);
  EXPECT_THAT(text, AllOf(HasSubstr("\"layer_norm\""), HasSubstr("\"log_softmax\""),
                          HasSubstr("jit.guard")));
  EXPECT_EQ(count(text, ".cpp"), count(text, "nn_test.cpp")) << text;
}

}  // namespace
}  // namespace jit::test
