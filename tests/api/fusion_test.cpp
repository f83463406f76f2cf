// How many kernels a graph becomes. That fusing changes no result is tested in numerics/.

#include "support/support.h"

namespace jit::test {
namespace {

template <class Fn, class... Arguments>
Report::Steps steps_of(Fn fn, const Options& options, const Arguments&... arguments) {
  const auto f = trace(fn, options);
  f(arguments...);
  return f.report().steps;
}

Tensor poly(Tensor x) { return x + x * x + x * x * x; }

TEST(Fusion, PolyIsOneKernelWithNoTemporary) {
  const Report::Steps fused = steps_of(poly, {}, counting({64}));
  EXPECT_EQ(fused.launches, 1);
  EXPECT_EQ(fused.peak_bytes, 0);
  EXPECT_EQ(fused.kernels.at(0).bytes, 2 * 64 * 4);
  EXPECT_EQ(fused.kernels.at(0).flops, 4 * 64);
}

TEST(Fusion, CanBeTurnedOff) {
  const Report::Steps unfused = steps_of(poly, {.fuse = false}, counting({64}));
  EXPECT_EQ(unfused.launches, 4);
  EXPECT_EQ(unfused.peak_bytes, 3 * 64 * 4);
}

TEST(Fusion, TemporariesShareMemoryByLifetime) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 20; ++i) x = x + 1;
    return x;
  };
  EXPECT_EQ(steps_of(chain, {.fuse = false}, counting({64})).peak_bytes, 2 * 64 * 4);
}

TEST(Fusion, OutputsAndSiblingsOfOneShapeShareAKernel) {
  const auto several = [](Tensor x, Tensor y) { return std::array{exp(x), exp(x) * 2, x > 0, -y}; };
  EXPECT_EQ(steps_of(several, {}, counting({8}), counting({8})).launches, 1);
  EXPECT_EQ(steps_of(several, {}, counting({8}), counting({9})).launches, 2);
}

TEST(Fusion, ViewsCastsAndCreationCostNoKernel) {
  const auto mixed = [](Tensor x, Tensor bias, Tensor rate) {
    return where(eye(4, 3, 0, bool_), (x * 2)[Slice{1}] + bias.astype(float32),
                 arange(3) * exp(rate));
  };
  EXPECT_EQ(steps_of(mixed, {}, counting({5, 3}), ones({3}, int8), 0.5).launches, 1);
}

TEST(Fusion, ACostlyValueIsNotComputedAgainUnderALargeBroadcast) {
  const Tensor x = zeros({256, 64});
  EXPECT_EQ(steps_of([](Tensor a, Tensor b) { return a + b * 2; }, {}, x, ones({64})).launches, 1);
  EXPECT_EQ(steps_of([](Tensor a, Tensor b) { return a + tanh(b); }, {}, x, ones({64})).launches,
            2);
  const auto both = [](Tensor a, Tensor b) { return std::pair(tanh(b) * 2, a + tanh(b)); };
  EXPECT_EQ(steps_of(both, {}, x, ones({64})).launches, 2);
}

TEST(Fusion, AChainOfStencilsDoesNotBlowUp) {
  const auto differences = [](Tensor x) {
    for (int i = 0; i < 20; ++i) x = x[Slice{1}] - x[Slice{0, -1}];
    return x;
  };
  const auto f = trace(differences);
  const Tensor x = arange(23) * arange(23);
  EXPECT_EQ(floats(f(x)), floats(differences(x)));
  EXPECT_LE(f.report().steps.launches, 20);
  EXPECT_LT(count(f.dump(Stage::fused), "subtract"), 100);
}

TEST(Fusion, EqualKernelsCompileOnce) {
  const auto chain = [](Tensor x) { return ((x * 3) * 3) * 3; };
  const Report::Steps steps = steps_of(chain, {.fuse = false}, counting({4}));
  ASSERT_EQ(steps.launches, 3);
  EXPECT_EQ(steps.kernels[0].name, steps.kernels[2].name);
}

TEST(Fusion, DeadCodeAndEmptyTensorsLaunchNothing) {
  EXPECT_EQ(
      steps_of([](Tensor x) { return exp(x[0]), x * 2; }, {.fuse = false}, counting({4})).launches,
      1);
  EXPECT_EQ(steps_of(poly, {}, counting({0, 4})).launches, 0);
}

}  // namespace
}  // namespace jit::test
