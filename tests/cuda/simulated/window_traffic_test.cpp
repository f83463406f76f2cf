// What convolutions and pools do to memory, with the channels last.

#include <jit/convolution.h>
#include <jit/pooling.h>

#include "cuda/simulated/fixture.h"

namespace jit::test {
namespace {

using Tensors = std::vector<Tensor>;
using Layer = Tensor (*)(const Tensor& x, const Tensor& w);

class WindowTraffic : public Simulated {
 protected:
  /// In the layer and the gradient by its input. The
  /// weights are captured, so the first call has laid them out.
  void expect_only_packs(Layer layer, const Shape& weights) const {
    const Tensor x = counting({2, 30, 31, 32});
    const Tensor w = counting(weights);
    const auto around = [&](const Tensor& images) {
      return permute_dims(layer(permute_dims(images, {0, 3, 1, 2}), w), {0, 2, 3, 1});
    };
    const auto gradient =
        trace(grad([&](const Tensor& images) { return sum(square(around(images))); }));
    gradient(x).wait();
    const Counters counters = measure([&] { return gradient(x); });
    EXPECT_GT(counters.bytes_written, 0);
    EXPECT_EQ(counters.sector_bytes, 32 * counters.sectors);
    EXPECT_EQ(16 * counters.wide_accesses, counters.bytes_read + counters.bytes_written);
    EXPECT_EQ(counters.local_accesses, 0);
  }
};

TEST_F(WindowTraffic, OfPatchesAndTheirGradientIsInPacks) {
  expect_only_packs([](auto& x, auto& w) { return nn::conv2d(x, w, {}, {.padding = 1}); },
                    {32, 32, 3, 3});
}

TEST_F(WindowTraffic, OfADepthwiseConvolutionIsInPacks) {
  expect_only_packs(
      [](auto& x, auto& w) { return nn::conv2d(x, w, {}, {.padding = 1, .groups = 32}); },
      {32, 1, 3, 3});
}

TEST_F(WindowTraffic, OfAPoolIsInPacks) {
  expect_only_packs(
      [](auto& x, auto&) { return nn::avg_pool2d(x, 3, {.stride = 1, .padding = 1}); }, {1});
}

}  // namespace
}  // namespace jit::test
