#include <jit/convolution.h>

#include "support/support.h"

namespace jit::test {
namespace {

/// It compiles ahead, so needs no values and never gets as far as a kernel.
template <class Options = nn::ConvOptions>
std::string refusal(const Shape& x, const Shape& w, const Options& options = {},
                    const std::optional<Shape>& bias = {}) {
  const auto layer = [&](Tensor images, Tensor weights) {
    const auto added = bias ? std::optional<Operand>(zeros(*bias)) : std::nullopt;
    if constexpr (std::is_same_v<Options, nn::ConvOptions>) {
      return nn::conv2d(images, weights, added, options);
    } else {
      return nn::conv_transpose2d(images, weights, added, options);
    }
  };
  return error_of([&] { trace(layer).compile(Spec{float32, x}, Spec{float32, w}, Target::cpu()); });
}

TEST(ConvolutionErrors, NameAWindowThatIsLargerThanItsInput) {
  EXPECT_THAT(
      refusal({1, 2, 4, 9}, {3, 2, 5, 3}),
      AllOf(HasSubstr("conv2d"), HasSubstr("the window [5, 3] is larger than the input [4, 9]")));
  EXPECT_THAT(refusal({1, 2, 4, 9}, {3, 2, 3, 3}, {.padding = 1, .dilation = 3}),
              AllOf(HasSubstr("dilated to [7, 7]"), HasSubstr("padded to [6, 11]")));
  EXPECT_THAT(refusal({1, 2, 4, 9}, {3, 2, 0, 3}), HasSubstr("the window [0, 3] is empty"));
}

TEST(ConvolutionErrors, NameChannelsThatDoNotFit) {
  EXPECT_THAT(refusal({1, 7, 5, 5}, {4, 3, 3, 3}, {.groups = 2}),
              HasSubstr("7 channels do not divide into 2 groups"));
  EXPECT_THAT(refusal({1, 6, 5, 5}, {5, 3, 3, 3}, {.groups = 2}),
              HasSubstr("5 channels do not divide into 2 groups"));
  EXPECT_THAT(refusal({1, 6, 5, 5}, {4, 2, 3, 3}, {.groups = 2}),
              HasSubstr("has 6 channels, but w of shape [4, 2, 3, 3] in 2 groups takes 4"));
  EXPECT_THAT(refusal({1, 6, 5, 5}, {4, 6, 3, 3}, nn::ConvTransposeOptions{}),
              HasSubstr("has 6 channels, but w of shape [4, 6, 3, 3] takes 4"));
  EXPECT_THAT(refusal({1, 2, 5, 5}, {4, 2, 3, 3}, {}, Shape{3}),
              HasSubstr("the bias must have shape [4], got [3]"));
}

TEST(ConvolutionErrors, NameWrongRanksAndOptions) {
  const Shape x{1, 2, 5, 5};
  const Shape w{2, 2, 3, 3};
  EXPECT_THAT(refusal({5, 5}, w), HasSubstr("got shape [5, 5]"));
  EXPECT_THAT(refusal(x, {2, 2, 3}), HasSubstr("w must have 4 axes, got shape [2, 2, 3]"));
  EXPECT_THAT(refusal(x, w, {.stride = 0}), HasSubstr("stride must be at least 1, got 0"));
  EXPECT_THAT(refusal(x, w, {.dilation = {1, 2, 3}}), HasSubstr("2 spatial axes, got 3"));
  EXPECT_THAT(refusal(x, w, {.padding = -1}), HasSubstr("padding must be at least 0, got -1"));
  EXPECT_THAT(refusal(x, w, {.padding = "full"}), HasSubstr(R"(got "full")"));
  EXPECT_THAT(refusal(x, w, {.groups = 0}), HasSubstr("groups must be at least 1, got 0"));
  EXPECT_THAT(refusal(x, w, nn::ConvTransposeOptions{.stride = 2, .output_padding = 2}),
              HasSubstr("output_padding 2 must be less than the stride 2"));
  EXPECT_THAT(refusal(x, w, nn::ConvTransposeOptions{.padding = 4}),
              HasSubstr("leaves nothing of the result [7, 7]"));
}

TEST(ConvolutionErrors, CiteTheUsersLineOutsideATrace) {
  const Tensor x = counting({1, 1, 2});
  const Tensor w = counting({1, 1, 3});
  EXPECT_THAT(error_of([&] { nn::conv1d(x, w); }), FailsHere("[3] is larger than the input [2]"));
  const Tensor whole = tensor(std::vector<std::int32_t>{1}, {1, 1, 1});
  EXPECT_THAT(error_of([&] { nn::conv1d(whole, whole); }), FailsHere("needs floats"));
}

TEST(ConvolutionErrors, ComeAlsoWhenASymbolicImageTurnsOutTooSmall) {
  const auto layer =
      trace([](Tensor x, Tensor w) { return nn::conv1d(x, w); }, {.symbolic_axes = {{0, 2}}});
  const Tensor w = counting({1, 1, 3});
  EXPECT_THAT(floats(layer(counting({1, 1, 4}), w)), ElementsAre(5, 8));
  EXPECT_THAT(error_of([&] { layer(counting({1, 1, 2}), w); }),
              HasSubstr("is larger than the input [axis 2 of arg0=2]"));
  EXPECT_THAT(floats(layer(counting({1, 1, 3}), w)), ElementsAre(5));
}

}  // namespace
}  // namespace jit::test
