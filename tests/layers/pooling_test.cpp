// What pools promise besides their values, which pooling_sweep_test.cpp checks.

#include <cmath>

#include <jit/pooling.h>

#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

using testing::IsNan;

Tensor row(const std::vector<float>& values) { return reshape(tensor(values), {1, -1}); }

std::vector<float> slope(const std::function<Tensor(const Tensor&)>& pool, const Tensor& x) {
  return floats(grad([&](const Tensor& t) { return sum(pool(t)); })(x));
}

TEST(Pooling, RunsEagerlyWithOrWithoutABatch) {
  EXPECT_THAT(floats(nn::max_pool2d(counting({1, 1, 4, 4}), 2)), ElementsAre(5, 7, 13, 15));
  const Tensor y =
      nn::max_pool2d(counting({1, 4, 3}), {3, 2}, {.stride = 2, .padding = 1, .ceil_mode = true});
  EXPECT_EQ(y.shape(), Shape({1, 3, 2}));
  EXPECT_THAT(floats(y), ElementsAre(3, 5, 9, 11, 9, 11));
  EXPECT_THAT(floats(nn::avg_pool1d(counting({1, 5}), 2, {.padding = "same"})),
              ElementsAre(0.5, 2.5, 2));
}

TEST(Pooling, GlobalPoolsKeepTheirAxes) {
  const Tensor x = counting({1, 2, 2, 3});
  EXPECT_EQ(nn::global_avg_pool(x).shape(), Shape({1, 2, 1, 1}));
  EXPECT_THAT(floats(nn::global_avg_pool(x)), ElementsAre(2.5, 8.5));
  EXPECT_THAT(floats(nn::global_max_pool(x)), ElementsAre(5, 11));
}

TEST(Pooling, NanWinsAndTakesTheGradient) {
  const auto pool = [](const Tensor& x) { return nn::max_pool1d(x, 2); };
  const Tensor x = row({NAN, INFINITY, 1, NAN, 3, 3});
  EXPECT_THAT(floats(pool(x)), ElementsAre(IsNan(), IsNan(), 3));
  EXPECT_THAT(slope(pool, x), ElementsAre(1, 0, 0, 1, 0.5, 0.5));
}

TEST(Pooling, PaddingNeverWinsOrSharesTheGradient) {
  const auto pool = [](const Tensor& x) { return nn::max_pool1d(x, 2, {.padding = 1}); };
  const Tensor x = row({-INFINITY, -INFINITY, -INFINITY, -5});
  EXPECT_THAT(floats(pool(x)), ElementsAre(-INFINITY, -INFINITY, -5));
  EXPECT_THAT(slope(pool, x), ElementsAre(1, 0.5, 0.5, 1));
  // Bins of unequal length are padded too.
  EXPECT_THAT(slope([](const Tensor& t) { return nn::adaptive_max_pool1d(t, 3); },
                    row({-INFINITY, -INFINITY, -INFINITY, -INFINITY, 1})),
              testing::Pointwise(testing::FloatEq(), {1 / 2., 5 / 6., 1 / 3., 1 / 3., 1.}));
}

TEST(Pooling, KeepsTheDtypeOfAMaximumAndAveragesIntegersAsFloats) {
  const Tensor x = row({-128, -3, -7, -100, 0, 127});
  const auto pools = trace([](const Tensor& t, Static<DType> dtype) {
    return std::pair(nn::max_pool1d(t.astype(*dtype), 2, {.padding = 1}),
                     nn::avg_pool1d(t.astype(*dtype), 2));
  });
  for (const DType dtype : {int8, int64, float16}) {
    const auto [largest, average] = pools(x, Static(dtype));
    EXPECT_EQ(largest.dtype(), dtype);
    EXPECT_THAT(floats(largest), ElementsAre(-128, -3, 0, 127));
    EXPECT_EQ(average.dtype(), dtype == float16 ? float16 : float32);
    EXPECT_THAT(floats(average), ElementsAre(-65.5, -53.5, 63.5));
  }
}

TEST(Pooling, ImpossibleGeometryNamesTheSizes) {
  const Tensor x = zeros({1, 2, 4, 5});
  EXPECT_THAT(error_of([&] { nn::max_pool2d(x, {5, 2}); }),
              HasSubstr("max_pool2d: the window [5, 2] is larger than the input [4, 5]"));
  EXPECT_THAT(
      error_of([&] { nn::max_pool2d(x, 3, {.padding = 1, .dilation = 3}); }),
      HasSubstr("[3, 3], dilated to [7, 7], is larger than the input [4, 5], padded to [6, 7]"));
  EXPECT_THAT(error_of([&] { nn::avg_pool2d(x, 2, {.padding = 2}); }),
              HasSubstr("the padding 2 must be less than the window 2"));
  EXPECT_THAT(error_of([&] { nn::avg_pool2d(x, 0); }), HasSubstr("size must be at least 1, got 0"));
  EXPECT_THAT(error_of([&] { nn::max_pool2d(x, 2, {.stride = {1, 2, 3}}); }),
              HasSubstr("stride needs one value, or one for each of 2 spatial axes, got 3"));
  EXPECT_THAT(error_of([&] { nn::max_pool1d(x, 2); }), HasSubstr("got shape [1, 2, 4, 5]"));
  EXPECT_THAT(error_of([&] { nn::adaptive_avg_pool2d(zeros({1, 0, 3}), 2); }),
              HasSubstr("the input [0, 3] is empty"));
  EXPECT_THAT(error_of([&] { nn::global_avg_pool(zeros({2, 3})); }), HasSubstr("got shape [2, 3]"));
}

TEST(Pooling, OneCompilationServesEveryBatchAndImageSize) {
  const auto pool = [](const Tensor& x) {
    return nn::max_pool2d(x, 3, {.stride = 2, .padding = 1, .ceil_mode = true});
  };
  const auto both = trace(
      [&](const Tensor& x) {
        return std::pair(pool(x), grad([&](const Tensor& t) { return sum(pool(t)); })(x));
      },
      {.symbolic_axes = {{0, 0}, {0, 2}, {0, 3}}});
  for (const Shape& shape : {Shape{2, 3, 6, 7}, {1, 3, 1, 40}, {3, 3, 9, 2}, {0, 3, 4, 4}}) {
    const auto [y, gradient] = both(counting(shape));
    EXPECT_EQ(floats(y), floats(pool(counting(shape))));
    // Each result has one winner.
    EXPECT_EQ(sum(gradient).item<float>(), y.size().value());
  }
  EXPECT_EQ(both.report().compilations, 1);
  EXPECT_THAT(error_of([&] { both(counting({1, 3, 0, 4})); }), HasSubstr("is empty"));
}

std::int64_t launches_of(const std::function<Tensor(const Tensor&)>& function) {
  const auto traced = trace([&](const Tensor& x) { return function(x); });
  traced(counting({2, 4, 13, 13}));
  return traced.report().steps.launches;
}

TEST(Pooling, TakesFewLaunches) {
  const auto largest = [](const Tensor& x) {
    return nn::max_pool2d(nn::relu(x), 3, {.stride = 2, .padding = 1}) * 2;
  };
  const auto average = [](const Tensor& x) { return nn::avg_pool2d(x, 3, {.stride = 2}); };
  EXPECT_EQ(launches_of(largest), 1);
  EXPECT_EQ(launches_of(average), 1);
  EXPECT_EQ(launches_of(grad([&](const Tensor& x) { return sum(square(largest(x))); })), 2);
  EXPECT_EQ(launches_of(grad([&](const Tensor& x) { return sum(square(average(x))); })), 2);
}

TEST(Pooling, GradientsMatchFiniteDifferences) {
  // No two are near a tie.
  Reals values(2 * 5 * 6);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (i * 23 % 61) / 32.0 - 1;
  const Arrays x{{float64, {1, 2, 5, 6}, values}};
  const GradientCases cases = {
      {"max", x,
       [](const Tensors& t) { return nn::max_pool2d(t[0], 3, {.stride = 2, .padding = 1}); }},
      {"dilated max", x,
       [](const Tensors& t) { return nn::max_pool2d(t[0], 2, {.stride = {1, 2}, .dilation = 3}); }},
      {"average", x,
       [](const Tensors& t) {
         return nn::avg_pool2d(t[0], {2, 3}, {.stride = 2, .padding = 1, .ceil_mode = true});
       }},
      {"adaptive", x, [](const Tensors& t) { return nn::adaptive_avg_pool2d(t[0], {3, 2}); }},
  };
  for (const int order : {1, 2}) expect_finite_differences(cases, order);
}

}  // namespace
}  // namespace jit::test
