#include <cmath>

#include <jit/batch_norm.h>

#include "layers/closeness.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

constexpr Real kEps = 1e-5;

/// x, and then the running mean, the running variance, the scale and the bias.
Arrays with_parameters(const Array& x, DType dtype) {
  const Ints channels{x.shape[1]};
  return {x, noise(dtype, channels, 1), noise(dtype, channels, 2, 0.5, 2),
          noise(dtype, channels, 3), noise(dtype, channels, 4)};
}

Array normalized(const Arrays& in, const Reals& mean, const Reals& variance) {
  return tabulate(in[0].dtype, in[0].shape, [&](const Ints& at) {
    const std::int64_t c = at[1];
    return (in[0].at(at) - mean[c]) / std::sqrt(variance[c] + kEps) * in[3].values[c] +
           in[4].values[c];
  });
}

/// The result and the new statistics, by two passes in long double.
Arrays trained(const Arrays& in) {
  const Array& x = in[0];
  const Real count = size_of(x.shape) / Real(x.shape[1]);
  Reals mean(x.shape[1]);
  Reals variance(x.shape[1]);
  for_each_position(x.shape, [&](const Ints& at) { mean[at[1]] += x.at(at); });
  for (Real& each : mean) each /= count;
  for_each_position(x.shape, [&](const Ints& at) {
    variance[at[1]] += std::pow(x.at(at) - mean[at[1]], 2) / count;
  });
  const auto moved = [](const Array& running, const Reals& latest, Real factor) {
    return tabulate(running.dtype, running.shape, [&](const Ints& at) {
      return 0.9L * running.at(at) + 0.1L * latest[at[0]] * factor;
    });
  };
  return {normalized(in, mean, variance), moved(in[1], mean, 1),
          moved(in[2], variance, count / (count - 1))};
}

Tensors train(const Tensors& in) {
  const auto [y, running] = nn::batch_norm_training(in[0], {in[1], in[2]}, in[3], in[4]);
  return {y, running.mean, running.variance};
}

Tensors train_channels_last(Tensors in) {
  in[0] = moveaxis(in[0], -1, 1);
  Tensors out = train(in);
  out[0] = moveaxis(out[0], 1, -1);
  return out;
}

void expect_trained(const Tensors& actual, const Arrays& in) {
  const Arrays truth = trained(in);
  const bool is_half = width_of(in[0].dtype) == 16;
  EXPECT_TRUE(is_close(download(actual[0]), truth[0], is_half ? 0.51 : 6));
  EXPECT_TRUE(is_close(download(actual[1]), truth[1], 3));
  EXPECT_TRUE(is_close(download(actual[2]), truth[2], in[0].dtype == float64 ? 16 : 1));
}

void expect_trained_in_both_layouts(const Array& x) {
  SCOPED_TRACE(type_of(x));
  const Arrays in = with_parameters(x, x.dtype == float64 ? float64 : float32);
  Tensors tensors = upload(in);
  expect_trained(trace(train)(tensors), in);
  if (x.rank() == 2) return;
  tensors[0] = moveaxis(tensors[0], 1, -1).copy();
  Tensors out = trace(train_channels_last)(tensors);
  out[0] = moveaxis(out[0], -1, 1);
  expect_trained(out, in);
}

TEST(BatchNorm, GivesPyTorchsAnswers) {
  const Tensor x = tensor<float>({1, 10, 3, 30}, {2, 2});
  const nn::RunningStats start{zeros({2}), ones({2})};
  const auto [y, running] = nn::batch_norm_training(x, start, {}, {}, 0, 0.5);
  EXPECT_THAT(floats(y), ElementsAre(-1, -1, 1, 1));
  EXPECT_THAT(floats(running.mean), ElementsAre(1, 10));
  EXPECT_THAT(floats(running.variance), ElementsAre(1.5, 100.5));
  const nn::RunningStats known{tensor<float>({1, 10}), tensor<float>({3, 15})};
  EXPECT_THAT(floats(nn::batch_norm(x, known, {}, tensor<float>({5, 6}), 1)),
              ElementsAre(5, 6, 6, 11));
}

TEST(BatchNorm, InfersInEachDType) {
  for (const DType dtype : kFloatDTypes) {
    const Arrays in = with_parameters(noise(dtype, {2, 5, 3, 7}, 0), dtype);
    const Tensors t = upload(in);
    EXPECT_TRUE(is_close(download(nn::batch_norm(t[0], {t[1], t[2]}, t[3], t[4])),
                         normalized(in, in[1].values, in[2].values),
                         width_of(dtype) == 16 ? 0.51 : 6, 4));
  }
}

TEST(BatchNorm, TrainsAtEachRankAndInEachDType) {
  expect_trained_in_both_layouts(noise(float32, {7, 19}, 0));
  expect_trained_in_both_layouts(noise(float32, {1, 2, 3, 2, 5}, 0));
  expect_trained_in_both_layouts(noise(float64, {3, 4, 9}, 0));
  expect_trained_in_both_layouts(noise(float16, {3, 20, 5, 4}, 0));
  if (exhaustive()) expect_trained_in_both_layouts(noise(bfloat16, {3, 20, 5, 4}, 0));
}

// It is long enough to be summed in parts.
TEST(BatchNorm, LosesNoDigitsFarFromZeroOrAfterAnOutlier) {
  Array x = noise(float32, {5, 4, 23, 41}, 0);
  for_each_position(x.shape, [&, next = x.values.begin()](const Ints& at) mutable {
    const Real outlier = at[0] + at[2] + at[3] == 0 ? 1e6 : 0;
    const std::array<Real, 4> values{*next + 1e4, *next - 1e6, *next + outlier, *next * 1e18};
    *next++ = round_to(values[at[1]], float32);
  });
  expect_trained_in_both_layouts(x);
}

TEST(BatchNorm, KeepsInfinitiesAndNaNToTheirChannels) {
  const Tensor x = tensor<float>({INFINITY, NAN, 5, 1, 1, 5}, {2, 3});
  const auto [y, running] = nn::batch_norm_training(x, {zeros({3}), ones({3})}, {}, {}, 1e-5, 1);
  EXPECT_TRUE(same(download(y), {float32, {2, 3}, {kNan, kNan, 0, kNan, kNan, 0}}));
  EXPECT_TRUE(same(download(running.mean), vector_of(float32, {kInf, kNan, 5})));
  EXPECT_TRUE(same(download(running.variance), vector_of(float32, {kNan, kNan, 0})));
}

TEST(BatchNorm, CompilesOnceForASymbolicBatch) {
  const auto f =
      trace([](Tensor x, Tensors rest) { return train({x, rest[0], rest[1], rest[2], rest[3]}); },
            {.symbolic_axes = {{0, 0, "batch"}}});
  const auto call = [&](const Arrays& in) {
    return f(upload(in[0]), upload(Arrays(in.begin() + 1, in.end())));
  };
  for (const int batch : {4, 1, 9}) {
    const Arrays in = with_parameters(noise(float32, {batch, 3, 6}, batch), float32);
    expect_trained(call(in), in);
  }
  EXPECT_EQ(f.report().compilations, 1);

  const Arrays empty = with_parameters(noise(float32, {0, 3, 6}, 0), float32);
  const Arrays out = download(call(empty));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(same(out[i], empty[i]));
}

/// How many times the size of x the kernels of `body(operands of train, g)` move, but for the
/// contractions.
double passes_of(const std::function<Tensors(const Tensors&, const Tensor&)>& body, const Spec& x) {
  const auto f = trace([&](Tensor x, Tensor g, Tensor scale, Tensor bias) {
    return body({x, bias, scale, scale, bias}, g);
  });
  const Spec each{float32, {64}};
  const Report report = f.compile(x, x, each, each, Target(default_device())).report();
  double bytes = 0;
  for (const Report::Kernel& kernel : report.steps.kernels) {
    if (kernel.kind != "contraction") bytes += static_cast<double>(kernel.bytes);
  }
  return bytes / (4.0 * 32 * 64 * 28 * 28);
}

TEST(BatchNorm, ReadsTheDataOnceForItsStatisticsAndTwiceOnTheWayBack) {
  const Body after_matmul = [](Tensors in) {
    in[0] = matmul(in[0], broadcast_to(in[3], {64, 64}) * eye(64));
    return train_channels_last(in);
  };
  const Spec first{float32, {32, 64, 28, 28}};
  const Spec last{float32, {32, 28, 28, 64}};
  for (const auto& [layer, x] :
       {std::pair(Body(train), first), {train_channels_last, last}, {after_matmul, last}}) {
    const auto statistics = [&](const Tensors& in, const Tensor&) {
      const Tensors out = layer(in);
      return Tensors{out[1], out[2]};
    };
    const auto all = [&](const Tensors& in, const Tensor& g) {
      Tensors out;
      const auto loss = [&](const Tensors& at) {
        out = layer({at[0], in[1], in[2], at[3], at[4]});
        return sum(out[0] * g);
      };
      const Tensors gradients = grad(loss)(in);
      return Tensors{out[0], out[1], out[2], gradients[0], gradients[4]};
    };
    EXPECT_NEAR(passes_of(statistics, x), 1, 0.05);
    // Normalising is a read and a write. The way back reads x and g twice, and writes once.
    EXPECT_LT(passes_of([&](const Tensors& in, const Tensor&) { return layer(in); }, x), 3.05);
    EXPECT_LT(passes_of(all, x), 8.1);
  }
}

GradientCases gradient_cases() {
  const Arrays in = with_parameters(noise(float16, {3, 2, 2}, 0), float16);
  Arrays wide;
  for (const Array& each : in) wide.push_back(cast(each, float64));
  const Array eps = scalar_of(float64, 0.25);
  const auto trained = [](const Tensor& x, const auto&... rest) {
    const Tensor unused = zeros({2}, x.dtype());
    return nn::batch_norm_training(x, {unused, unused}, rest...).first;
  };
  return {
      {"inference", wide,
       [](const Tensors& x) { return nn::batch_norm(x[0], {x[1], x[2]}, x[3], x[4]); }},
      {"training",
       {wide[0], wide[3], wide[4], eps},
       [=](const Tensors& x) { return trained(x[0], x[1], x[2], x[3]); }},
      {"with only a bias",
       {wide[0], wide[4]},
       [=](const Tensors& x) { return square(trained(x[0], std::nullopt, x[1])); }},
  };
}

TEST(BatchNorm, HasGradientsOfTwoOrders) {
  expect_finite_differences(gradient_cases(), 1);
  expect_finite_differences({gradient_cases()[1]}, 2);
  expect_gradients_in(float32, gradient_cases(), 8);
  expect_gradients_in(float16, {gradient_cases()[1]}, 2);
}

TEST(BatchNorm, HasAGradientThatAnOffsetDoesNotChange) {
  const auto f = trace(grad([](Tensor x, Tensor g) {
    return sum(nn::batch_norm_training(x, {zeros({3}), ones({3})}).first * g);
  }));
  const Tensor far = upload(noise(float32, {5, 3, 7}, 0, 9998, 10002));
  const Tensor g = upload(noise(float32, {5, 3, 7}, 1));
  EXPECT_TRUE(is_close(download(f(far, g)), download(f(far - 10000, g)), 4));
}

TEST(BatchNorm, PassesNoGradientThroughTheNewStatistics) {
  const auto f = trace(grad([](const Tensors& in) { return sum(train(in)[1] + train(in)[2]); }));
  for (const Tensor& each : f(upload(with_parameters(noise(float32, {4, 2}, 0), float32))))
    EXPECT_THAT(floats(each), testing::Each(0));
}

TEST(BatchNorm, NamesTheSizesThatDoNotFit) {
  const Tensor x = counting({2, 3, 4});
  const nn::RunningStats running{counting({3}), counting({3})};
  const Tensor four = counting({4});
  const std::string wrong = "must have shape [3], for the channels of shape [2, 3, 4], got [4]";
  EXPECT_THAT(error_of([&] { nn::batch_norm(x, running, four); }), FailsHere("scale " + wrong));
  EXPECT_THAT(error_of([&] { nn::batch_norm(x, running, {}, four); }), HasSubstr("bias " + wrong));
  EXPECT_THAT(error_of([&] { nn::batch_norm(x, {running.mean, four}); }),
              HasSubstr("batch_norm: the running variance " + wrong));
  EXPECT_THAT(error_of([&] { nn::batch_norm(four, running); }),
              HasSubstr("x must be [batch, channels, ...], got shape [4]"));
  EXPECT_THAT(
      error_of([&] { std::ignore = nn::batch_norm_training(counting({1, 3, 1}), running); }),
      HasSubstr("more than one value for each channel, got shape [1, 3, 1]"));
  EXPECT_THAT(error_of([&] { std::ignore = nn::batch_norm_training(x, running, {}, {}, 0, four); }),
              HasSubstr("momentum must have no axes, got shape [4]"));
}

}  // namespace
}  // namespace jit::test
