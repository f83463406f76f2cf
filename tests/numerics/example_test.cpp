#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/samples.h"
#include "numerics/transfer.h"
#include "support/support.h"

// The rules of docs/numerics.md, with answers that are written out and so owe nothing to the
// reference evaluator.

namespace jit::test {
namespace {

constexpr Real kMin32 = std::numeric_limits<std::int32_t>::min();
constexpr Real kMax32 = std::numeric_limits<std::int32_t>::max();

/// Checks each example fused, unfused, and with its operands as constants.
void expect_examples(const std::vector<Example>& examples) {
  Arrays inputs;
  for (const Example& example : examples) inputs.insert(inputs.end(), {example.x, example.y});

  const auto of_inputs = [&](const Tensors& x) {
    Tensors results;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      results.push_back(examples[i].formula(x[2 * i], x[2 * i + 1]));
    }
    return results;
  };
  const auto of_constants = [&](const Tensors&) {
    Tensors results;
    for (const Example& example : examples) {
      Tensors column;
      for (std::size_t k = 0; k < example.answer.values.size(); ++k) {
        const auto element = [&](const Array& a) {
          return literal(scalar_of(a.dtype, broadcast(a, example.answer.shape).values[k]));
        };
        column.push_back(example.formula(element(example.x), element(example.y)));
      }
      results.push_back(lined_up(column));
    }
    return results;
  };

  const auto check = [&](const char* how, const Arrays& results) {
    for (std::size_t i = 0; i < examples.size(); ++i) {
      const Example& example = examples[i];
      EXPECT_TRUE(same(results[i], example.answer, {example.x, example.y})) << example.text << how;
    }
  };
  check(", fused", run(of_inputs, inputs));
  check(", unfused", run(of_inputs, inputs, {.fuse = false}));
  check(", on constants", run(of_constants, {}));
}

TEST(Examples, RewritesKeepNanInfinitiesZerosAndOverflow) {
  expect_examples({
      {FORMULA(x * 0), f32({kNan, kInf, -3}), kNone, f32({kNan, kNan, -0.0})},
      {FORMULA(x + 0), f32({-0.0, 1}), kNone, f32({0, 1})},
      {FORMULA(sqrt(x * x)), f32({1e30, -2}), kNone, f32({kInf, 2})},
      {FORMULA(pow(x, 3)), f32({-2, -0.0}), kNone, f32({-8, -0.0})},
      {FORMULA(pow(x, 0.5)), f32({-kInf, -0.0}), kNone, f32({kInf, 0})},
  });
}

TEST(Examples, EachOpRoundsToItsDType) {
  expect_examples({
      {FORMULA(x * x - y * y), f32({4097}), f32({4097}), f32({0})},
      {FORMULA(x * x - y * y), f64({0x1p27 + 1}), f64({0x1p27 + 1}), f64({0})},
      {FORMULA(x * x / x), f16({400}), kNone, f16({kInf})},
      {FORMULA(x + y - x), bf16({256}), bf16({1}), bf16({0})},
      {FORMULA(x.astype(float16).astype(float32)), f32({2049, 2051}), kNone, f32({2048, 2052})},
      {FORMULA(x * y), f32({0x1p-126, 0x1p-149}), f32({0.5, 0.5}), f32({0x1p-127, 0})},
      {FORMULA(x.astype(float16)), f64({0x1.002000001p0}), kNone, f16({0x1.004p0})},
      {FORMULA(x.astype(bfloat16)), i64({0x1.01p62L + 1}), kNone, bf16({0x1.02p62})},
  });
}

TEST(Examples, AConstantIsItsDTypeAndBits) {
  expect_examples({
      {FORMULA(x * (1.0 / 7)), f32({1}), kNone, f32({decode(0x3e124925, float32)})},
      {FORMULA(x * (1.0 / 7)), f64({1}), kNone, f64({1.0 / 7})},
      {FORMULA(1 / (x * 0.0) - 1 / (x * -0.0)), f32({1}), kNone, f32({kInf})},
      {FORMULA(x * 0.1 - y * 0.1), f64({1}), f32({1}), f64({0.1 - double{0.1F}})},
      {FORMULA(x + 9007199254740993), i64({0}), kNone, i64({0x1p53L + 1})},
      {FORMULA(x * 0x1p-149), f32({1}), kNone, f32({0x1p-149})},
  });
}

TEST(Examples, MathsFunctionsHaveTheSpecialValuesOfC) {
  expect_examples({
      {FORMULA(tanh(x)), f32({-100, 1e-8, -0.0, kInf}), kNone, f32({-1, 1e-8, -0.0, 1})},
      {FORMULA(exp(x)), f32({0, -kInf, -200, 89}), kNone, f32({1, 0, 0, kInf})},
      {FORMULA(expm1(x)), f32({-0.0, -kInf}), kNone, f32({-0.0, -1})},
      {FORMULA(log(x)), f32({1, -0.0, -1, kInf}), kNone, f32({0, -kInf, kNan, kInf})},
      {FORMULA(erf(x)), f32({-0.0, kInf, -kInf}), kNone, f32({-0.0, 1, -1})},
      {FORMULA(cos(x)), f32({0, kInf}), kNone, f32({1, kNan})},
      {FORMULA(cosh(x)), f32({0, -kInf}), kNone, f32({1, kInf})},
      {FORMULA(pow(x, y)), f32({kNan, 1, -1, -0.0, -2}), f32({0, kNan, kInf, -3, 0.5}),
       f32({1, 1, 1, -kInf, kNan})},
      {FORMULA(hypot(x, y)), f32({kInf, -3}), f32({kNan, 0}), f32({kInf, 3})},
      {FORMULA(logaddexp(x, y)), f32({3e38, -kInf, kInf}), f32({3e38, -kInf, kInf}),
       f32({3e38, -kInf, kInf})},
      {FORMULA(1 / (1 + exp(-x))), f32({-200, 200}), kNone, f32({0, 1})},
  });
}

TEST(Examples, FloatOpsFollowTheirRules) {
  expect_examples({
      {FORMULA(maximum(x, y)), f32({kNan, 2, -0.0, 0}), f32({5, kNan, 0, -0.0}),
       f32({kNan, kNan, 0, 0})},
      {FORMULA(minimum(x, y)), f32({kNan, 2, -0.0, 0}), f32({5, kNan, 0, -0.0}),
       f32({kNan, kNan, -0.0, -0.0})},
      {FORMULA(clip(x, y)), f32({kNan, 2, -0.0, 1}), f32({0, kNan, 0, 3}), f32({kNan, kNan, 0, 3})},
      {FORMULA(clip(x, {}, y)), f32({0, 4, -kInf}), f32({-0.0, 3, 3}), f32({-0.0, 3, -kInf})},
      {FORMULA(round(x)), f32({0.5, 1.5, 2.5, -0.5}), kNone, f32({0, 2, 2, -0.0})},
      {FORMULA(sign(x)), f32({kNan, -0.0, -3}), kNone, f32({kNan, 0, -1})},
      {FORMULA(floor_divide(x, y)), f32({-7, 1, 1, -1}), f32({2, 0.1, 0, kInf}),
       f32({-4, 9, kInf, -1})},
      {FORMULA(x % y), f32({-7, 7, 4, 1, -1}), f32({2, -2, -2, 0, kInf}),
       f32({1, -1, -0.0, kNan, kInf})},
  });
}

TEST(Examples, IntegerOpsAreDefinedEverywhere) {
  expect_examples({
      {FORMULA(floor_divide(x, y)), i32({kMin32, -7, 5}), i32({-1, 2, 0}), i32({kMin32, -4, 0})},
      {FORMULA(x % y), i32({kMin32, -7, 7, 5}), i32({-1, 2, -2, 0}), i32({0, 1, -1, 0})},
      {FORMULA(x + 1 > x), i32({kMax32, 0}), kNone, b8({0, 1})},
      {FORMULA(x << y), i8({1, 1, 1}), i8({7, 8, -1}), i8({-128, 0, 0})},
      {FORMULA(x >> y), i32({-8, -8, 8, 8}), i32({1, 32, 32, -1}), i32({-4, -1, 0, 0})},
      {FORMULA(pow(x, y)), i32({2, 1, -1, -1, 0, 0, 2}), i32({-1, -5, -5, -4, -1, 0, 31}),
       i32({0, 1, -1, 1, 0, 1, kMin32})},
      {FORMULA(abs(x)), i32({kMin32, -1}), kNone, i32({kMin32, 1})},
      {FORMULA(-x), i32({kMin32, -1}), kNone, i32({kMin32, 1})},
      {FORMULA(round(x)), i64({0x1p62L + 1}), kNone, i64({0x1p62L + 1})},
      {FORMULA(x.astype(int32)), f32({kNan, 3e9, -2.9}), kNone, i32({0, kMax32, -2})},
      {FORMULA(x.astype(bool_)), f32({kNan, -0.0, 1e-45}), kNone, b8({1, 0, 1})},
      {FORMULA(x.astype(bool_)), i32({256, 0}), kNone, b8({1, 0})},
  });
}

/// NVRTC 13.0 can negate a byte of a packed word without extending its sign.
TEST(Examples, NegatedBytesKeepTheirSign) {
  const auto repeated = [](DType dtype, Real even, Real odd) {
    return tabulate(dtype, {16}, [&](const Ints& at) { return at[0] % 2 == 0 ? even : odd; });
  };
  const Array bytes = repeated(int8, -8, 1);
  expect_examples({{FORMULA(abs(x)), bytes, kNone, repeated(int8, 8, 1)}});
  expect_examples({{FORMULA(maximum(x, -x)), bytes, kNone, repeated(int8, 8, 1)}});
  expect_examples({{FORMULA(-x < 3), bytes, kNone, repeated(bool_, 0, 1)}});
}

TEST(Examples, OperandsPromote) {
  expect_examples({
      {FORMULA(x * 2.0), f32({3}), kNone, f32({6})},
      {FORMULA(x + 1.0), i32({3}), kNone, f32({4})},
      {FORMULA(x + 300), u8({1}), kNone, u8({45})},
      {FORMULA(x / 300), u8({150}), kNone, f32({0.5})},
      {FORMULA(x + 1), b8({1}), kNone, i64({2})},
      {FORMULA(x + y), i64({2049}), f16({0}), f16({2048})},
      {FORMULA(x > y), u8({255}), i8({-1}), b8({1})},
      {FORMULA(x + y), b8({1, 1, 0}), b8({1, 0, 0}), b8({1, 1, 0})},
      {FORMULA(x * y), b8({1, 1, 0}), b8({1, 0, 0}), b8({1, 0, 0})},
      {FORMULA(where(x, y, 7)), f32({kNan, -0.0}), i8({1, 1}), i8({1, 7})},
  });
}

}  // namespace
}  // namespace jit::test
