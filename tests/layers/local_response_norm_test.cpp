#include <cmath>

#include <jit/batch_norm.h>

#include "layers/closeness.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

Array normalized(const Array& x, int size, const nn::LocalResponseOptions& options) {
  return tabulate(x.dtype, x.shape, [&](const Ints& at) {
    Real total = 0;
    Ints near = at;
    for (near[1] = at[1] - size / 2; near[1] <= at[1] + (size - 1) / 2; ++near[1]) {
      if (near[1] >= 0 && near[1] < x.shape[1]) total += x.at(near) * x.at(near);
    }
    return x.at(at) / std::pow(options.k + options.alpha * total / size, Real(options.beta));
  });
}

TEST(LocalResponseNorm, AgreesWithPlainLoops) {
  struct Case {
    Array x;
    int size;
    nn::LocalResponseOptions options;
  };
  for (const auto& [x, size, options] : {Case{noise(float32, {2, 7, 3, 5}, 0), 5, {.alpha = 2}},
                                         Case{noise(float64, {2, 6, 3}, 0), 4, {1, 0.6, 2}},
                                         Case{noise(float16, {3, 2}, 0), 7, {3, 0.5, 0.5}}}) {
    EXPECT_TRUE(is_close(download(nn::local_response_norm(upload(x), size, options)),
                         normalized(x, size, options), x.dtype == float16 ? 0.51 : 4, 0));
  }
}

TEST(LocalResponseNorm, IsOneLaunchInEitherLayoutForAnyBatch) {
  const auto f =
      trace([](Tensor x) { return nn::local_response_norm(x, 3); }, {.symbolic_axes = {{0, 0}}});
  const auto last = trace([&](Tensor x) { return moveaxis(f(moveaxis(x, -1, 1)), 1, -1); });
  for (const int batch : {2, 0, 1}) {
    const Array x = noise(float32, {batch, 9, 20}, 0, -100, 100);
    EXPECT_TRUE(is_close(download(f(upload(x))), normalized(x, 3, {}), 4, 0));
    if (batch != 2) continue;
    const Tensor y = last(moveaxis(upload(x), 1, -1).copy());
    EXPECT_TRUE(is_close(download(moveaxis(y, -1, 1)), normalized(x, 3, {}), 4, 0));
  }
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_EQ(f.report().steps.launches, 1);
  EXPECT_EQ(last.report().steps.launches, 1);
}

TEST(LocalResponseNorm, HasGradientsOfTwoOrders) {
  const GradientCases cases{{"size 4", {noise(float64, {1, 5, 2}, 0)}, [](const Tensors& x) {
                               return nn::local_response_norm(x[0], 4, {.alpha = 2});
                             }}};
  expect_finite_differences(cases, 1);
  expect_finite_differences(cases, 2);
}

TEST(LocalResponseNorm, NamesWhatIsWrong) {
  const Tensor x = counting({3});
  EXPECT_THAT(error_of([&] { nn::local_response_norm(x, 0); }), FailsHere("at least 1, got 0"));
  EXPECT_THAT(error_of([&] { nn::local_response_norm(x, 3); }), FailsHere("got shape [3]"));
}

}  // namespace
}  // namespace jit::test
