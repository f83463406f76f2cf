// Rows of a few elements, and lines of a few rows, get loops of their own on the CPU.

#include <jit/convolution.h>

#include "support/support.h"

namespace jit::test {
namespace {

TEST(ShortRows, EachRowIsReducedAndRewrittenInPlace) {
  const auto centre = [](const Tensor& x) { return std::pair(x - max(x, -1, true), sum(x, -1)); };
  for (const auto [rows, length] : {std::pair(37, 2), {21, 3}, {5, 4}}) {
    const auto [centred, sums] = trace(centre, {.donate = {0}})(counting({rows, length}));
    const std::vector<float> elements = floats(centred);
    const std::vector<float> totals = floats(sums);
    for (int i = 0; i < rows * length; ++i) ASSERT_EQ(elements[i], i % length + 1 - length) << i;
    for (int row = 0; row < rows; ++row)
      ASSERT_EQ(totals[row], row * length * length + length * (length - 1) / 2) << row;
  }
}

TEST(ShortRows, ARepeatThatIsCutOffTouchesNothingBeyondItsEnd) {
  for (const int times : {2, 3}) {
    const auto stretch = trace(
        [=](const Tensor& x, const Tensor& y) {
          return repeat(x, times, 1)[{Slice{}, Slice{1, y.shape()[1] + 1}}] + y;
        },
        {.donate = {1}, .symbolic_axes = {{0, 1}, {1, 1}}});
    for (const int length : {1, 17, 47}) {
      const std::vector<float> sums = floats(stretch(counting({3, 25}), counting({3, length})));
      for (int i = 0; i < 3 * length; ++i)
        ASSERT_EQ(sums[i], i + i / length * 25 + (i % length + 1) / times) << length << " " << i;
    }
  }
}

/// Such windows are taken a few channels at a time, with a transposed copy of their weights.
TEST(ShortRows, LargeWindowsOverManyChannelsAgreeInBothLayouts) {
  const auto convolve = [](const Tensor& x, const Tensor& w) {
    return nn::conv2d(x, w, {}, {.padding = 2, .groups = 192});
  };
  const Tensor x = counting({1, 6, 7, 192}) % 11;
  const Tensor w = counting({192, 1, 5, 5}) % 7;
  const Tensor last = trace([&](const Tensor& image, const Tensor& weights) {
    return convolve(permute_dims(image, {0, 3, 1, 2}), weights);
  })(x, w);
  const Tensor first = reshape(tensor(floats(permute_dims(x, {0, 3, 1, 2}))), {1, 192, 6, 7});
  EXPECT_EQ(floats(last), floats(trace(convolve)(first, w)));
}

}  // namespace
}  // namespace jit::test
