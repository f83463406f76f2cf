#include <jit/convolution.h>

#include "numerics/checker.h"
#include "numerics/convolution_check.h"
#include "numerics/reference/rearrange.h"
#include "support/support.h"

// The values of convolutions, and of their gradients by x and the weights, against plain loops.

namespace jit::test {
namespace {

const WindowAxis kPlain{};
const WindowAxis kPadded{.before = 1, .after = 1};
const WindowAxis kHalving{.stride = 2, .before = 1, .after = 1};

TEST(Convolution, GivesKnownAnswers) {
  const auto answers = trace([](Tensor x, Tensor w, Tensor bias) {
    return Tensors{nn::conv2d(x, w), nn::conv2d(x, w, bias, {.stride = 2, .padding = 1}),
                   nn::conv_transpose2d(w, w, {}, {.stride = {1, 2}})};
  })(counting({1, 1, 3, 3}), counting({1, 1, 2, 2}), tensor<float>({100}));
  EXPECT_THAT(floats(answers[0]), ElementsAre(19, 25, 37, 43));
  EXPECT_THAT(floats(answers[1]), ElementsAre(100, 108, 121, 143));
  EXPECT_EQ(answers[2].shape(), Shape({1, 1, 3, 4}));
  EXPECT_THAT(floats(answers[2]), ElementsAre(0, 0, 0, 1, 0, 2, 2, 6, 4, 6, 6, 9));
}

/// Run one seed with `--gtest_filter='*RandomConvolutions*/SEED'`.
using RandomConvolutions = testing::TestWithParam<int>;

TEST_P(RandomConvolutions, AgreeWithPlainLoops) {
  Random random(GetParam());
  std::vector<Convolution> convs(4);
  std::ranges::generate(convs, [&] { return random_convolution(random); });
  constexpr std::array dtypes{float32, float16, float32, float64, float32, bfloat16, float32};
  expect_convolutions(convs, {.dtype = dtypes[GetParam() % dtypes.size()],
                              .sampler = GetParam() % 2 == 0 ? whole_value : moderate_value});
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomConvolutions,
                         testing::Range(0, (simulated() ? 6 : 16) * (exhaustive() ? 16 : 1)));

TEST(Convolution, OfEachSpecialKind) {
  expect_convolutions({
      {{2, 6, 7, 9}, {6, 1, 3, 3}, {{kPadded, kHalving}, 6}, true},        // depthwise
      {{2, 4, 5, 6}, {12, 1, 2, 3}, {{kPadded, kPlain}, 4}, true, true},   // with a multiplier
      {{2, 2, 9}, {14, 1, 3}, {{kHalving}, 2}},                            // with a large one
      {{2, 5, 3, 4}, {5, 1, 3, 3}, {{kHalving, kPadded}, 5, true}, true},  // transposed
      {{2, 2, 9}, {2, 1, 2}, {{{.stride = 2}}, 2, true}},  // a lone term, which is never -0
      {{2, 3, 8, 8}, {5, 3, 4, 4}, {{{.stride = 4}, {.stride = 4}}}},      // patches of an image
      {{3, 4, 3, 3}, {5, 4, 3, 3}, {{kPlain, kPlain}}, true},              // one position
      {{1, 2, 2}, {3, 2, 2}, {{{.stride = 9, .before = 4, .after = 9}}}},  // nothing but padding
  });
}

TEST(Convolution, OfEmptyTensors) {
  expect_convolutions({
      {{0, 3, 5, 5}, {4, 3, 3, 3}, {{kPadded, kPlain}}, true},
      {{0, 3, 5}, {3, 2, 3}, {{kHalving}, 1, true}},
      {{2, 0, 5, 5}, {4, 0, 3, 3}, {{kPadded, kPlain}}, true},
      {{2, 3, 5, 5}, {0, 3, 3, 3}, {{kPadded, kPlain}}},
  });
}

/// Deep, wide and long enough for several of the CPU's blocks on each side of the product.
TEST(Convolution, AcrossTheBlocksOfAMatmul) {
  for (const bool is_channels_last : {false, true}) {
    expect_convolutions({
        {{2, 67, 5, 6}, {7, 67, 3, 3}, {{kPadded, kPadded}}, true, is_channels_last},
        {{2, 3, 9, 10}, {139, 3, 2, 3}, {{kPlain, kHalving}}, true, is_channels_last},
        {{2, 3, simulated() ? 301 : 2111}, {5, 3, 5}, {{kPadded}}, false, is_channels_last},
        {{1, 531, 3, 3}, {531, 5, 2, 2}, {{kHalving, kPlain}, 1, true}, true, is_channels_last},
    });
  }
}

/// With so many channels last, the CPU reads patches where they lie.
TEST(Convolution, OfLongRunsOfChannels) {
  const WindowAxis sparse{.stride = 2, .dilation = 3, .before = 4, .after = 2};
  for (const DType dtype : {float32, float64}) {
    expect_convolutions(
        {
            {{3, 16, 6, 7}, {19, 16, 5, 7}, {{kPadded, kPadded}}, true, true},  // the most runs
            {{2, 34, 7, 8}, {6, 17, 2, 3}, {{kHalving, sparse}, 2}, false, true},
            {{3, 7, 5, 9}, {5, 7, 3, 3}, {{kPadded, {.stride = 2}}}, false, true},  // taps join
            {{2, 601, 4}, {3, 601, 2}, {{kPlain}}, false, true},  // a run across blocks of k
            {{2, 18, 3, 4, 3}, {4, 18, 2, 3, 2}, {{kPadded, kHalving, kPlain}}, false, true},
            {{1, 16, 7, 5}, {4, 16, 3, 3}, {{kPadded, kPadded}}, false, true},  // two bands
        },
        {.dtype = dtype});
  }
}

/// Whole terms add up exactly in f32. Partial sums in a half type would lose their last bits.
TEST(Convolution, SumsHalfTypesInF32AndRoundsOnce) {
  const Sampler positive = [](Random& random, DType) -> Real { return random.between(9, 17); };
  for (const DType dtype : {float16, bfloat16}) {
    expect_convolutions({{{3, 8, 6, 7}, {8, 8, 3, 3}, {{kPadded, kPadded}}},
                         {{3, 4, 6, 7}, {4, 1, 5, 5}, {{kPadded, kPadded}, 4}}},
                        {dtype, positive});
  }
}

/// Each reaches the sums that it is a term of, and no others.
TEST(Convolution, SpreadsNaNAndInfinityNoFurtherThanItsWindows) {
  const Sampler spiked = [](Random& random, DType dtype) {
    return random.one_in(50) ? random.pick({kInf, -kInf, kNan}) : whole_value(random, dtype);
  };
  const WindowAxis sparse{.stride = 3, .dilation = 2, .before = 2};
  expect_convolutions({{{2, 2, 9, 10}, {7, 2, 2, 3}, {{kHalving, sparse}}},
                       {{2, 4, 8, 9}, {6, 2, 3, 2}, {{kPadded, kHalving}, 2}, true, true},
                       {{2, 12, 17}, {12, 1, 3}, {{sparse}, 12}}},
                      {.sampler = spiked});
}

TEST(Convolution, Unfused) {
  expect_convolutions({{{2, 3, 6, 7}, {4, 3, 3, 2}, {{kPadded, kHalving}}, true}},
                      {.options = {.fuse = false}});
}

TEST(Convolution, TakesAnyBatchAndImageSizeWithoutCompilingAgain) {
  const Options symbolic{.symbolic_axes = {{0, 0, "batch"}}};
  const Geometry halving{{kHalving, kPadded}};
  EXPECT_EQ(expect_in_turn({{{3, 3, 6, 7}, {4, 3, 3, 3}, halving, true},
                            {{0, 3, 6, 7}, {4, 3, 3, 3}, halving, true},
                            {{1, 3, 6, 7}, {4, 3, 3, 3}, halving, true}},
                           {.options = symbolic}),
            1);

  for (const Geometry& geometry :
       {Geometry{{kHalving, kPlain}, 2, false, "same"}, Geometry{{kHalving, kPadded}, 1, true}}) {
    std::vector<Convolution> convs;
    for (const Ints& x :
         {Ints{2, 4, 6, 7}, {3, 4, 9, 4}, {1, 4, 1, 1}, {0, 4, 2, 3}, {2, 4, 7, 18}})
      convs.push_back({x, {4, 2, 3, 3}, geometry, true, geometry.is_transposed});
    EXPECT_EQ(expect_in_turn(convs), 2);  // for the first sizes, and for all others
  }
}

TEST(Convolution, OfSymbolicChannelsThatAreJoined) {
  const auto layers = trace([](Tensor a, Tensor b, Tensor w) {
    const Tensor joined = concat({a, b}, 1);
    return Tensors{nn::conv1d(joined, concat({w, w}, 1)),
                   nn::conv1d(joined, concat({w, w}, 0), {}, {.groups = 2})};
  });
  for (const auto& [first, half] : {std::pair(1, 2), {2, 3}, {5, 4}}) {
    const Tensors sums = layers(counting({1, first, 1}), counting({1, 2 * half - first, 1}),
                                tensor(std::vector<float>(half, 1), {1, half, 1}));
    const int second = 2 * half - first;
    const float total = (first * (first - 1) + second * (second - 1)) / 2.0F;
    EXPECT_THAT(floats(sums[0]), ElementsAre(total));
    EXPECT_EQ(floats(sums[1]).at(0) + floats(sums[1]).at(1), total);
  }
}

TEST(Convolution, OutsideATrace) {
  Random random(1);
  for (const Convolution& conv :
       {Convolution{{2, 3, 6, 7}, {4, 3, 3, 2}, {{kPadded, kHalving}}, true},
        {{1, 5, 4, 9}, {2, 5, 1, 4}, {{kPadded, kHalving}}, true},
        {{4, 11}, {4, 3, 3}, {{kHalving}, 2, true}}}) {
    const Arrays operands = operands_of(conv, random, float32, moderate_value);
    EXPECT_TRUE(agrees(download(convolve(upload(operands), conv.geometry)),
                       convolved(operands, conv.geometry)))
        << text_of(conv);
  }
}

TEST(Convolution, OfStridedAndOfCapturedTensors) {
  Random random(1);
  const Convolution conv{{2, 3, 5, 6}, {4, 3, 2, 3}, {{kPadded, kHalving}}, true};
  const Arrays operands = operands_of(conv, random, float32, whole_value);
  const Expected expected = convolved(operands, conv.geometry);
  const Tensors dense = upload(operands);
  const Tensor x = upload(operands[0], {.offset = 101, .strides = {-100, 1, 20, 3}});
  const Tensor w = upload(operands[1], {.offset = 1, .strides = {1, 4, 40, 13}});

  const auto passed = trace([&](const Tensors& all) { return convolve(all, conv.geometry); });
  EXPECT_TRUE(agrees(download(passed({x, w, dense[2]})), expected));
  const auto captured = trace([&](Tensor images) {
    return Tensors{convolve({images, dense[1], dense[2]}, conv.geometry),
                   convolve({images, w, dense[2]}, conv.geometry)};
  });
  for (const Array& y : download(captured(dense[0]))) EXPECT_TRUE(agrees(y, expected));
}

/// Between these layers the compiler is free to keep the channels last.
TEST(Convolution, InAChain) {
  const std::vector<Convolution> layers{
      {{2, 3, 9, 8}, {8, 3, 3, 3}, {{kPadded, kPadded}}, true},
      {{}, {8, 1, 3, 3}, {{kHalving, kPadded}, 8}, true},
      {{}, {12, 8, 1, 1}, {{kPlain, kPlain}}, true},
      {{}, {6, 6, 2, 3}, {{kPlain, kHalving}, 2}},
      {{}, {6, 5, 3, 2}, {{kHalving, kPlain}, 1, true}, true},
  };
  Random random(1);
  std::vector<Arrays> operands(layers.size());
  std::ranges::transform(layers, operands.begin(), [&](const Convolution& layer) {
    return operands_of(layer, random, float64, whole_value);
  });
  std::vector<Tensors> parameters(layers.size());
  std::ranges::transform(operands, parameters.begin(), [](const Arrays& x) { return upload(x); });
  const Tensor images = parameters[0][0];
  Array expected = operands[0][0];
  for (std::size_t i = 0; i < layers.size(); ++i) {
    operands[i][0] = expected;
    expected = convolved(operands[i], layers[i].geometry).truth;
    for (Real& value : expected.values) value = std::max<Real>(value, 0);
  }

  const auto network = [&](Tensor x, std::vector<Tensors> all) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      all[i][0] = x;
      x = nn::relu(convolve(all[i], layers[i].geometry));
    }
    return x;
  };
  const auto passed = trace(network);
  EXPECT_TRUE(same(download(passed(images, parameters)), expected));
  const auto captured =
      trace([&](Tensor x) { return network(x, parameters); }, {.symbolic_axes = {{0, 0}}});
  EXPECT_TRUE(same(download(captured(images)), expected));
}

TEST(Convolution, HasTheSameBitsForAnyNumberOfThreads) {
  Random random(1);
  const std::int64_t side = simulated() ? 6 : 23;
  const Tensors leaves = upload(operands_of({{5, 16, side, side}, {24, 16, 3, 3}, {}, true}, random,
                                            float32, moderate_value));
  const auto gradients = trace(grad([](const Tensors& x) {
    const Tensor y = nn::conv2d(x[0], x[1], x[2], {.padding = 1});
    return sum(sin(nn::conv_transpose2d(sin(y), x[1], {}, {.stride = 2})));
  }));
  configure({.threads = 1});
  const Arrays alone = download(gradients(leaves));
  for (const int threads : {2, 5}) {
    configure({.threads = threads});
    for (std::size_t i = 0; const Array& gradient : download(gradients(leaves)))
      EXPECT_TRUE(same(gradient, alone[i++])) << threads << " threads";
  }
}

}  // namespace
}  // namespace jit::test
