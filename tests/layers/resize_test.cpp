#include <cmath>

#include <jit/resize.h>

#include "layers/closeness.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

using nn::ResizeOptions;

/// What the element at `from` adds to the result at `to`, along one axis.
Real weight(const ResizeOptions& how, Real ratio, std::int64_t size, std::int64_t length,
            std::int64_t from, std::int64_t to) {
  const Real last = size - 1;
  if (how.mode != "linear") {
    const Real centre = how.mode == "nearest" ? 0 : 0.5;
    const Real place = round_to((to + centre) * round_to(ratio, float32), float32);
    return from == std::min(std::floor(place), last) ? 1 : 0;
  }
  const Real place =
      how.align_corners ? to * last / std::max<Real>(length - 1, 1) : (to + 0.5L) * ratio - 0.5L;
  return std::max<Real>(1 - std::abs(std::clamp<Real>(place, 0, last) - from), 0);
}

Array resized(Array x, const ResizeOptions& how) {
  for (int axis = 2; axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape[axis];
    const auto own = [&](const auto& all) { return all.at((axis - 2) % all.size()); };
    Ints shape = x.shape;
    shape[axis] = how.size.empty() ? std::floor(static_cast<double>(size) * own(how.scale))
                                   : own(how.size).value();
    const Real ratio = how.size.empty() ? 1 / Real(own(how.scale)) : Real(size) / shape[axis];
    x = tabulate(x.dtype, shape, [&](Ints at) {
      const std::int64_t to = at[axis];
      Real total = 0;
      for (at[axis] = 0; at[axis] < size; ++at[axis])
        total += x.at(at) * weight(how, ratio, size, shape[axis], at[axis], to);
      return total;
    });
  }
  return x;
}

void expect_resized(const Array& x, const std::vector<ResizeOptions>& cases, Real ulps) {
  const auto all = [&](const Tensors& in) {
    Tensors out(cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i) out[i] = nn::resize(in[0], cases[i]);
    return out;
  };
  for (int i = 0; const Array& y : run(all, {x})) {
    const ResizeOptions& how = cases[i++];
    EXPECT_TRUE(is_close(y, resized(x, how), how.mode == "linear" ? ulps : 0))
        << type_of(x) << ", case " << i;
  }
}

TEST(Resize, GivesPyTorchsAnswers) {
  const Tensor x = tensor<float>({0, 8, 16, 32}, {1, 1, 4});
  EXPECT_THAT(floats(nn::resize(x, {.size = {3}})), ElementsAre(0, 8, 16));
  EXPECT_THAT(floats(nn::resize(x, {.size = {3}, .mode = "nearest-exact"})),
              ElementsAre(0, 16, 32));
  EXPECT_THAT(floats(nn::resize(x, {.scale = {2}, .mode = "linear"})),
              ElementsAre(0, 2, 6, 10, 14, 20, 28, 32));
  EXPECT_THAT(floats(nn::resize(x, {.size = {3}, .mode = "linear", .align_corners = true})),
              ElementsAre(0, 12, 32));
  EXPECT_EQ(floats(nn::resize(x, {.scale = {1.1}, .mode = "linear"})), floats(x));
  EXPECT_THAT(floats(nn::resize(counting({1, 1, 2, 2}), {.size = {1}, .mode = "bilinear"})),
              ElementsAre(1.5));
}

// A coordinate below 16 is off by up to 8 ulps of 1, and neighbours differ by up to 4.
TEST(Resize, AgreesWithPlainLoops) {
  expect_resized(noise(float32, {2, 3, 11}, 0),
                 {{.size = {25}},
                  {.scale = {0.3}},
                  {.size = {1}, .mode = "linear", .align_corners = true},
                  {.scale = {1.7}, .mode = "linear"}},
                 64);
  expect_resized(noise(float32, {2, 3, 5, 7}, 0),
                 {{.size = {10, 4}},
                  {.scale = {2, 3}, .mode = "nearest-exact"},
                  {.scale = {1.5}, .mode = "nearest-exact"},
                  {.size = {5, 19}, .mode = "linear"},
                  {.size = {9, 3}, .mode = "linear", .align_corners = true}},
                 64);
  expect_resized(noise(float64, {1, 2, 3, 1, 5}, 0), {{.size = {4, 3, 2}, .mode = "linear"}}, 64);
  expect_resized(noise(float16, {1, 2, 3, 5}, 0), {{.scale = {2}, .mode = "linear"}}, 0.51);
}

TEST(Resize, KeepsIntegersWhenNearest) {
  const Tensor x = tensor<std::uint8_t>({1, 200}, {1, 1, 2});
  EXPECT_TRUE(same(download(nn::resize(x, {.size = {3}})), {uint8, {1, 1, 3}, {1, 1, 200}}));
  EXPECT_TRUE(same(download(nn::resize(x, {.size = {1}, .mode = "linear"})),
                   {float32, {1, 1, 1}, {100.5}}));
}

TEST(Resize, ByAWholeNumberIsAViewThatFuses) {
  const auto f =
      trace([](Tensor x) { return nn::resize(exp(x), {.size = {8, x.shape()[3] * 3}}) + 1; },
            {.symbolic_axes = {{0, 0}, {0, 3}}});
  EXPECT_THAT(floats(f(zeros({2, 1, 4, 5}))), AllOf(testing::SizeIs(240), testing::Each(2)));
  EXPECT_EQ(count(f.dump(Stage::traced), "gather"), 0);
  EXPECT_LE(f.report().steps.launches, 2);
}

TEST(Resize, CompilesOnceForSymbolicSizes) {
  const auto f = trace(
      [](Tensor x, Tensor like) {
        return Tensors{nn::resize(x, {.size = {like.shape()[0]}, .mode = "linear"}),
                       nn::resize(x, {.scale = {1.5}})};
      },
      {.symbolic_axes = {{0, 0}, {0, 2}, {1, 0}}});
  for (const auto& [batch, size, length] : {std::array{2, 4, 7}, {0, 1, 1}, {1, 9, 2}, {3, 1, 5}}) {
    const Array x = noise(float32, {batch, 2, size}, 0);
    const Arrays y = download(f(upload(x), counting({length})));
    EXPECT_TRUE(is_close(y[0], resized(x, {.size = {length}, .mode = "linear"}), 64));
    EXPECT_TRUE(is_close(y[1], resized(x, {.scale = {1.5}}), 0));
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST(Resize, HasGradients) {
  const Arrays x{noise(float64, {1, 2, 3, 4}, 0)};
  const auto by = [](const ResizeOptions& how) {
    return [=](const Tensors& in) { return square(nn::resize(in[0], how)); };
  };
  const GradientCases cases{{"linear", x, by({.size = {5, 3}, .mode = "linear"})},
                            {"nearest", x, by({.scale = {2, 1.5}})}};
  expect_finite_differences(cases, 1);
  if (exhaustive()) expect_finite_differences(cases, 2);
}

TEST(Resize, NamesWhatIsWrong) {
  const Tensor x = counting({1, 2, 3, 4});
  const auto error = [&](const ResizeOptions& how) {
    return error_of([&] { nn::resize(x, how); });
  };
  EXPECT_THAT(error({}), HasSubstr("resize: needs either a size or a scale, got neither"));
  EXPECT_THAT(error({.size = {2}, .scale = {2}}), HasSubstr("got both"));
  EXPECT_THAT(error({.size = {1, 2, 3}}), HasSubstr("one for each of 2 spatial axes, got 3"));
  EXPECT_THAT(error({.scale = {0.25}}), HasSubstr("cannot make the sizes [0, 1] from [3, 4]"));
  EXPECT_THAT(error({.scale = {NAN}}), testing::ContainsRegex("scale must be above 0 .* got nan"));
  EXPECT_THAT(error({.size = {2}, .mode = "cubic"}), HasSubstr("got \"cubic\""));
  EXPECT_THAT(error({.size = {2}, .mode = "trilinear"}), HasSubstr("needs 3 spatial axes, got 2"));
  EXPECT_THAT(error({.size = {2}, .align_corners = true}),
              HasSubstr("only for the mode \"linear\""));
  EXPECT_THAT(error_of([] { nn::resize(counting({3, 4}), {.size = {2}}); }), FailsHere("[3, 4]"));
}

}  // namespace
}  // namespace jit::test
