#include <jit/convolution.h>

#include "numerics/convolution_check.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

const WindowAxis kPlain{};
const WindowAxis kUneven{.stride = 2, .before = 1, .after = 2};
const WindowAxis kDilated{.dilation = 2, .before = 2};

GradientCase case_of(const Convolution& conv) {
  Random random(conv.x.size());
  return {text_of(conv), operands_of(conv, random, float64, moderate_value),
          [geometry = conv.geometry](const Tensors& x) { return convolve(x, geometry); }};
}

/// Its second derivatives pass through each mode of a convolution, with the channels last.
GradientCase chain() {
  GradientCase first = case_of({{2, 2, 4, 5}, {4, 2, 2, 2}, {{kPlain, kUneven}}, true});
  Random random(1);
  first.inputs.push_back(random_array(random, float64, {2, 2, 2, 2}, moderate_value));
  return {"two layers", first.inputs, [first](const Tensors& x) {
            const Tensor hidden = tanh(first.body({x[0], x[1], x[2]}) / 4);
            return nn::conv2d(hidden, x[3], {}, {.padding = {1, 0}, .groups = 2});
          }};
}

TEST(ConvolutionGradients, AgreeWithFiniteDifferences) {
  const WindowAxis widening{.stride = 2, .before = 1, .output_padding = 1};
  expect_finite_differences(
      {case_of({{2, 2, 5, 4}, {3, 2, 3, 2}, {{kUneven, kDilated}}, true}),
       case_of({{2, 3, 4, 3}, {6, 1, 2, 2}, {{kDilated, kUneven}, 3}, true}),
       case_of({{4, 3, 2}, {4, 2, 2, 3}, {{widening, kDilated}, 2, true}, true}),
       case_of({{1, 2, 3, 3, 4}, {2, 2, 2, 1, 3}, {{kPlain, kUneven, kPlain}}}), chain()},
      1);
}

TEST(ConvolutionGradients, OfTheSecondOrderAgreeWithFiniteDifferences) {
  expect_finite_differences({case_of({{2, 2, 4}, {2, 3, 3}, {{kUneven}, 1, true}, true}),
                             case_of({{2, 3, 5}, {3, 1, 2}, {{kDilated}, 3}}), chain()},
                            2);
}

}  // namespace
}  // namespace jit::test
