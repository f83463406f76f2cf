// Where CUDA's own function is not quite the op.

#include <cmath>
#include <limits>

#include "support/support.h"

namespace jit::test {
namespace {

TEST(Spelling, HypotOverflowsOnlyWhereItsValueDoes) {
  constexpr double max = std::numeric_limits<double>::max();
  const Tensor a = tensor<double>({max, 1, max, -max, max, INFINITY, 3});
  const Tensor b = tensor<double>({1, -max, 0, 1e299, 1e302, NAN, 4});
  const auto largest = AllOf(testing::DoubleEq(max), testing::Le(max));  // infinity is 1 ulp away
  EXPECT_THAT(
      hypot(a, b).to_vector<double>(),
      ElementsAre(largest, largest, largest, largest, INFINITY, INFINITY, testing::DoubleEq(5)));
}

TEST(Spelling, ExtremaOfConstantZerosKeepTheirOrder) {
  for (const DType dtype : {float32, float64}) {
    const auto signs = trace([dtype] {
      const Tensor minus = full({1}, -0.0, dtype);
      const Tensor plus = full({1}, 0.0, dtype);
      return std::vector{signbit(maximum(minus, plus)), signbit(maximum(plus, minus)),
                         signbit(minimum(minus, plus)), signbit(minimum(plus, minus))};
    })();
    for (int i = 0; i < 4; ++i)
      EXPECT_EQ(signs[i].item<bool>(), i >= 2) << dtype << ", result " << i;
  }
}

}  // namespace
}  // namespace jit::test
