// What derives from captured tensors alone is computed once.

#include <jit/batch_norm.h>
#include <jit/convolution.h>

#include "layers/closeness.h"
#include "numerics/transfer.h"
#include "support/support.h"

namespace jit::test {
namespace {

using Model = std::function<Tensor(const Tensor& x, const Tensors& weights)>;

Tensors weights_of(const std::vector<Ints>& shapes, int seed = 0) {
  Tensors weights(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i)
    weights[i] = upload(noise(float32, shapes[i], ++seed, 0.25, 1));
  return weights;
}

auto capturing(const Model& model, const Tensors& weights, const Options& options = {}) {
  return trace([=](Tensor x) { return model(x, weights); }, options);
}

/// Captured, the weights must give the bits that they give as arguments.
auto checked(const Model& model, const Tensors& weights, const Ints& shape) {
  const auto f = capturing(model, weights);
  const auto plain = trace(model);
  for (const int seed : {1, 2}) {
    const Tensor x = upload(noise(float32, shape, seed));
    EXPECT_TRUE(same(download(f(x)), download(plain(x, weights))));
  }
  return f;
}

/// The part of the Plan's text that is about its setup.
std::string setup_of(const auto& f) {
  const std::string plan = f.dump(Stage::plan);
  return plan.substr(std::min(plan.find("setup, "), plan.size()));
}

Tensor gated(const Tensor& x, const Tensors& w) { return x * tanh(w[0]); }

Tensor block(const Tensor& x, const Tensors& w) {
  const Tensor y = nn::conv2d(x, w[0], {}, {.padding = 1});
  return nn::relu(nn::batch_norm(y, {w[1], w[2]}, w[3], w[4]) + x);
}

TEST(Setup, MakesABatchNormTheEpilogueOfAConvolution) {
  const Model channels_last = [](const Tensor& x, const Tensors& w) {
    return moveaxis(block(moveaxis(x, -1, 1), w), 1, -1);
  };
  const Tensors w = weights_of({{32, 32, 3, 3}, {32}, {32}, {32}, {32}});
  for (const auto& f :
       {checked(block, w, {1, 32, 6, 7}), checked(channels_last, w, {2, 6, 7, 32})}) {
    // A GPU makes the patches, multiplies, and then runs the epilogue.
    EXPECT_EQ(f.report().steps.launches, on_cuda() ? 3 : 1) << f.explain();
    EXPECT_EQ(count(f.dump(Stage::plan), "rsqrt"), 1);
    EXPECT_EQ(count(setup_of(f), "rsqrt"), 1);
  }
}

// On the CPU only the packed form of the transposed weights is kept, which must serve every size.
TEST(Setup, ServesAConvolutionDownToOnePixel) {
  const Model model = [](const Tensor& x, const Tensors& w) {
    return moveaxis(nn::conv2d(moveaxis(x, -1, 1), w[0]), 1, -1);
  };
  const Tensors w = weights_of({{24, 16, 3, 3}});
  const auto f = capturing(model, w, {.symbolic_axes = {{0, 0}}});
  const Tensor x = upload(noise(float32, {4, 3, 3, 16}, 0));
  const Tensor y = trace(model)(x, w);
  EXPECT_TRUE(is_close(download(f(x)), download(y), 16, 8));
  EXPECT_TRUE(is_close(download(f(x[Slice{0, 1}])), download(y[Slice{0, 1}]), 16, 8));
  EXPECT_EQ(count(setup_of(f), "launch copy"), 1);
}

TEST(Setup, CompilesOneKernelForEqualLayers) {
  const Model model = [](Tensor x, const Tensors& w) {
    for (const Tensor& each : w) x = nn::batch_norm(x, {each, each});
    return x;
  };
  const auto f = checked(model, weights_of({{8}, {8}, {8}, {8}}), {3, 8});
  EXPECT_EQ(f.report().steps.launches, 1);
  EXPECT_EQ(count(setup_of(f), "launch add_rsqrt_0"), 4);
  EXPECT_THAT(f.explain(), AllOf(HasSubstr("Once, before the first call, setup for"),
                                 HasSubstr("because it derives from captured tensors alone")));
}

TEST(Setup, TakesReductionsAndMatmulsAndItsResultsArePacked) {
  const Model model = [](const Tensor& x, const Tensors& w) {
    const Tensor adapted = w[0] + matmul(w[1], w[2]);
    return matmul(x, adapted / sum(adapted, 0));
  };
  const Tensors w = weights_of({{24, 40}, {24, 2}, {2, 40}});
  const auto f = checked(model, w, {5, 24});
  EXPECT_EQ(f.report().steps.launches, 1);
  EXPECT_EQ(count(f.dump(Stage::plan), "prepare packed0: in4"), on_cuda() ? 0 : 1);

  // A single row reads the matrix as it lies, which must then still be there.
  const auto varying = capturing(model, w, {.symbolic_axes = {{0, 0}}});
  const Tensor x = upload(noise(float32, {5, 24}, 0));
  EXPECT_TRUE(same(download(varying(x)), download(f(x))));
  EXPECT_TRUE(is_close(download(varying(x[Slice{0, 1}])), download(f(x)[Slice{0, 1}]), 8));
}

TEST(Setup, TakesSmallTablesThatDeriveFromNothing) {
  const auto f = trace([](Tensor x) { return x * sin(arange(64).astype(float32)); });
  const Tensor y = f(ones({256, 64}));
  EXPECT_TRUE(same(download(y[255]), download(sin(counting({64})))));
  EXPECT_EQ(f.report().steps.launches, 1);
  EXPECT_EQ(count(setup_of(f), "  launch "), 1);
}

TEST(Setup, ReachesIntoLoops) {
  const Model model = [](const Tensor& x, const Tensors& w) {
    const Tensor rates = exp(-w[0]);
    const auto inner = [&](Tensor state) { return state * tanh(w[0]) + rates; };
    return scan([&](Tensor state) { return scan(inner, state, 2); }, x, 3);
  };
  const std::string setup = setup_of(checked(model, weights_of({{6}}), {6}));
  EXPECT_EQ(count(setup, "launch tanh"), 1);
  EXPECT_EQ(count(setup, "launch negative_exp"), 1);
}

TEST(Setup, KeepsNothingThatIsWrittenOver) {
  const Model model = [](const Tensor& x, const Tensors& w) {
    const Tensor carried = scan([&](Tensor state) { return state + x; }, exp(w[0]), 2);
    return scatter_add(tanh(w[0]), (x > 0).astype(int32), x) + carried;
  };
  EXPECT_EQ(setup_of(checked(model, weights_of({{6}}), {6})), "");
}

TEST(Setup, LeavesWhatIsCheapOrLargeOrAnOutput) {
  const auto setup_for = [](const Model& model, const Tensors& weights) {
    const Spec x{float32, {256, 256}};
    return setup_of(capturing(model, weights).compile(x, Target(default_device())));
  };
  const Tensors w = weights_of({{256, 256}, {256}});
  const Tensors quantised{upload(cast(noise(float32, {256, 256}, 0), int8))};
  using W = const Tensors&;
  EXPECT_NE(setup_for(gated, w), "");
  EXPECT_EQ(setup_for([](Tensor x, W w) { return matmul(x, matrix_transpose(w[0])); }, w), "");
  EXPECT_EQ(setup_for([](Tensor x, W w) { return x * (1 + w[1]); }, w), "");
  EXPECT_EQ(setup_for([](Tensor x, W w) { return x * tanh(expand_dims(w[1], 1) + w[1]); }, w), "");
  EXPECT_EQ(setup_for([](Tensor x, W w) { return matmul(x, w[0] * 0.5); }, quantised), "");
  EXPECT_EQ(setup_for([](Tensor, W w) { return tanh(w[0]) + 1; }, w), "");
}

TEST(Setup, LeavesABadIndexAnErrorOfEachCall) {
  const Tensors w{counting({4}), tensor<int>({1, 9})};
  const auto f = capturing([](Tensor x, const Tensors& w) { return x * exp(take(w[0], w[1])); }, w);
  for (int call = 0; call < 2; ++call)
    EXPECT_THAT(error_of([&] { floats(f(counting({2}))); }), HasSubstr("index 9 is out of range"));
}

TEST(Setup, ComesFromTheCacheAndRunsOnTheNewWeights) {
  const TempDir cache;
  configure({.cache_dir = cache.path()});
  const Tensor x = counting({3, 5});
  for (const int seed : {0, 1}) {
    const Tensors w = weights_of({{5}}, seed);
    const Program program =
        capturing(gated, w).compile(Spec{float32, {3, 5}}, Target(default_device()));
    EXPECT_TRUE(same(download(program(x)[0]), download(gated(x, w))));
    EXPECT_NE(setup_of(program), "");
    EXPECT_EQ(program.report().cache, seed == 0 ? "miss" : "disk");
    EXPECT_EQ(program.report().phases_ms.passes > 0, seed == 0);
    EXPECT_EQ(program.report().captures.size(), 1);
  }
  configure({.cache_dir = std::getenv("FUSEJIT_CACHE_DIR")});
}

}  // namespace
}  // namespace jit::test
