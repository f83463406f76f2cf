// What a convolution becomes on a GPU: its launches, and the memory that its patches take.

#include <cstdlib>

#include <jit/convolution.h>

#include "numerics/convolution_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

constexpr std::int64_t kPatchBytes = 256 << 20;

const WindowAxis kPlain{};
const WindowAxis kPadded{.before = 1, .after = 1};
const WindowAxis kHalving{.stride = 2, .before = 1, .after = 1};

/// While it lives, what is compiled has so little room for patches.
class SmallWorkspace {
 public:
  explicit SmallWorkspace(const std::string& bytes) { setenv(kName, bytes.c_str(), 1); }
  ~SmallWorkspace() { unsetenv(kName); }
  SmallWorkspace(const SmallWorkspace&) = delete;
  SmallWorkspace& operator=(const SmallWorkspace&) = delete;

 private:
  static constexpr const char* kName = "FUSEJIT_PATCH_BYTES";
};

int loops_in(const std::string& plan) { return count(plan, "end of the loop"); }

using ConvolutionsInBlocks = testing::TestWithParam<int>;

TEST_P(ConvolutionsInBlocks, AgreeWithPlainLoops) {
  Random random(GetParam());
  const SmallWorkspace workspace(std::to_string(random.pick({0, 1000, 4000, 16000})));
  constexpr std::array dtypes{float32, bfloat16, float32, float64, float16};
  expect_convolutions({random_convolution(random), random_convolution(random)},
                      {.dtype = dtypes[GetParam() % dtypes.size()]});
}

INSTANTIATE_TEST_SUITE_P(Seeds, ConvolutionsInBlocks, testing::Range(0, exhaustive() ? 100 : 3));

/// No size divides evenly, and what the last blocks have in excess must not meet the infinities.
TEST(ConvolutionBlocks, OfImagesOfRowsAndOfPartsOfRows) {
  const Sampler spiked = [](Random& random, DType dtype) {
    return random.one_in(40) ? kInf : whole_value(random, dtype);
  };
  const SmallWorkspace workspace("1200");
  const std::vector<Convolution> convs{
      {{7, 2, 3, 4}, {5, 2, 2, 3}, {{kPlain, kPadded}}, true},
      {{1, 2, 23, 4}, {5, 2, 3, 2}, {{kPadded, kHalving}}, false, true},
      {{2, 4, 5, 37}, {6, 2, 2, 3}, {{kHalving, kPadded}, 2}, true}};
  EXPECT_EQ(loops_in(expect_convolutions(convs, {.sampler = spiked})), 3 * convs.size());
}

TEST(ConvolutionBlocks, SumHalfTypesInF32AndRoundOnce) {
  const Sampler positive = [](Random& random, DType) -> Real { return random.between(9, 17); };
  const SmallWorkspace workspace("8000");
  const Convolution conv{{3, 8, 6, 7}, {8, 8, 3, 3}, {{kPadded, kPadded}}};
  EXPECT_EQ(loops_in(expect_convolutions({conv}, {bfloat16, positive})), 3);
}

TEST(ConvolutionBlocks, FollowSymbolicSizes) {
  const SmallWorkspace workspace("2000");
  std::vector<Convolution> convs;
  for (const Ints& x : {Ints{2, 2, 3, 3}, {7, 2, 6, 2}, {0, 2, 5, 5}, {2, 2, 19, 5}, {2, 2, 3, 61}})
    convs.push_back({x, {3, 2, 3, 2}, {{kHalving, kPadded}}, true});
  convs.resize(convs.size() + 4, convs[1]);  // until the loops are replayed as a graph
  EXPECT_EQ(expect_in_turn(convs), 2);
}

TEST(ConvolutionBlocks, AreNotCountedAsSteps) {
  const SmallWorkspace workspace("0");
  const auto layer = trace([](Tensor x, Tensor w) { return nn::conv1d(x, w); });
  EXPECT_THAT(floats(layer(counting({1, 1, 5}), counting({1, 1, 3}))), ElementsAre(5, 8, 11));
  EXPECT_EQ(layer.report().steps.steps_per_call, 1);
  EXPECT_GE(layer.report().steps.launches, 3 * 2);
}

TEST(ConvolutionBlocks, NeedANumberOfBytes) {
  const SmallWorkspace workspace("plenty");
  const auto copy = trace([](Tensor x) { return x; });
  EXPECT_THAT(error_of([&] { copy.compile(Spec{float32, {1}}, Target::cuda(90)); }),
              HasSubstr("FUSEJIT_PATCH_BYTES must be a number of bytes, got 'plenty'"));
}

/// Whole, these patches would take nine times the images' memory. A result is put together from its
/// blocks, and the way back may first give its operand the channels last.
TEST(ConvolutionWorkspace, IsBoundedForAnyBatchAndForOneHugeImage) {
  const auto layer = [](const Tensors& in) { return nn::conv2d(in[0], in[1], {}, {.padding = 1}); };
  const auto gradients = [&](const Tensors& in) {
    return grad([&](const Tensors& own) { return sum(layer(own) * in[2]); })(Tensors{in[0], in[1]});
  };
  for (const Ints& x : {Ints{1021, 64, 56, 56}, {1, 32, 4099, 4099}, {1, 16, 1, 20'000'003}}) {
    const Tensors specs{Spec{float32, x}, Spec{float32, {x[1], x[1], 3, 3}}, Spec{float32, x}};
    const auto peak_bytes = [&](const auto& function) {
      return trace(function).compile(specs, Target::cuda(90)).report().steps.peak_bytes;
    };
    const std::int64_t images = size_of(x) * 4;
    EXPECT_LE(peak_bytes(layer), kPatchBytes + images + images / 16) << x[3];
    EXPECT_LE(peak_bytes(gradients), kPatchBytes + 2 * images + images / 16) << x[3];
  }
}

TEST(ConvolutionWorkspace, DoesNotGrowWithTheLayersThatWaitForTheWayBack) {
  constexpr std::int64_t layers = 12;
  const Ints x{16, 64, 56, 56};
  const auto gradients = trace(grad([](const Tensor& all, Tensor images) {
    for (int i = 0; i < layers; ++i) images = nn::conv2d(images, all[i], {}, {.padding = 1});
    return sum(images * images);
  }));
  const Program program =
      gradients.compile(Spec{float32, {layers, 64, 64, 3, 3}}, Spec{float32, x}, Target::cuda(90));
  EXPECT_EQ(loops_in(program.dump(Stage::plan)), 0);
  EXPECT_LE(program.report().steps.peak_bytes, 2 * kPatchBytes + (layers + 2) * size_of(x) * 4);
}

TEST(ConvolutionLaunches, OfAPointwiseLayerAreOneCallWithItsBiasAndReLU) {
  const auto layer = trace([](Tensor x, Tensor w, Tensor bias) {
    return permute_dims(nn::relu(nn::conv2d(permute_dims(x, {0, 3, 1, 2}), w, bias)), {0, 2, 3, 1});
  });
  const Program program =
      layer.compile(Spec{float32, {"batch", 14, 14, 64}}, Spec{float32, {32, 64, 1, 1}},
                    Spec{float32, {32}}, Target::cuda(90));
  EXPECT_EQ(count(program.dump(Stage::fused), "jit.kernel"), 1);
  EXPECT_THAT(program.dump(Stage::plan), HasSubstr("cuBLASLt's epilogue bias in2 relu"));
}

TEST(ConvolutionLaunches, OfAChainLeaveTheBiasAndReLUBetweenItsLayersToCublasLt) {
  const auto chain = trace([](Tensor x, Tensor w, Tensor bias) {
    return nn::conv2d(nn::relu(nn::conv2d(x, w, bias, {.padding = 1})), w);
  });
  const Program program =
      chain.compile(Spec{float32, {4, 16, 14, 14}}, Spec{float32, {16, 16, 3, 3}},
                    Spec{float32, {16}}, Target::cuda(90));
  EXPECT_THAT(program.dump(Stage::plan), HasSubstr("cuBLASLt's epilogue bias in2 relu"));
}

}  // namespace
}  // namespace jit::test
