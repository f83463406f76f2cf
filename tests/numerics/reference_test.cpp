#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "numerics/checker.h"
#include "numerics/reference/elementwise.h"
#include "numerics/reference/layers.h"
#include "numerics/reference/reduction.h"
#include "numerics/samples.h"

// The other tests are only as strict as the reference and the checker.

namespace jit::test {
namespace {

TEST(Reference, RoundsAndEncodesAsTheHardwareDoes) {
  Random random(1);
  for (int i = 0; i < 10000; ++i) {
    const Real x = std::ldexp(random.uniform(-1, 1), static_cast<int>(random.between(-160, 127)));
    const auto narrow = static_cast<float>(x);
    ASSERT_EQ(encode(round_to(x, float32), float32), std::bit_cast<std::uint32_t>(narrow));
    ASSERT_EQ(decode(std::bit_cast<std::uint32_t>(narrow), float32), narrow);
  }
}

TEST(Reference, KnowsTheHalfTypes) {
  EXPECT_EQ(highest(float16), 65504);
  EXPECT_EQ(decode(0x0001, float16), 0x1p-24);
  EXPECT_EQ(encode(-1.5, float16), 0xbe00);
  EXPECT_EQ(encode(-1.5, bfloat16), 0xbfc0);
  EXPECT_EQ(round_to(65519, float16), 65504);
  EXPECT_EQ(round_to(65520, float16), kInf);
}

TEST(Checker, TellsZerosDTypesAndShapesApartButNotNans) {
  EXPECT_TRUE(same(scalar_of(float32, kNan), scalar_of(float32, -kNan)));
  EXPECT_FALSE(same(scalar_of(float32, kNan), scalar_of(float32, 1)));
  EXPECT_FALSE(same(scalar_of(float32, 0), scalar_of(float32, -0.0)));
  EXPECT_FALSE(same(scalar_of(float32, 1), scalar_of(float64, 1)));
  EXPECT_FALSE(same(scalar_of(float32, 1), vector_of(float32, {1})));
}

TEST(Checker, AllowsFourUlpAndNoMore) {
  const auto accepts = [](DType dtype, Real x, Real result) {
    return agrees(scalar_of(dtype, result), elementwise("log2", {scalar_of(dtype, x)}));
  };
  EXPECT_TRUE(accepts(float32, 8, 3 + 4 * ulp(3, float32)));
  EXPECT_FALSE(accepts(float32, 8, 3 + 5 * ulp(3, float32)));
  EXPECT_FALSE(accepts(float16, 8, 3 + ulp(3, float16)));
  EXPECT_FALSE(accepts(float32, 1, ulp(0, float32)));
  EXPECT_FALSE(accepts(float32, kInf, highest(float32)));
}

TEST(Bounds, AreZeroOnlyForSumsThatAreExactInAnyOrder) {
  const auto tolerance = [](const Reals& terms) {
    return reduced("sum", vector_of(float32, terms), {0}).tolerances[0];
  };
  EXPECT_EQ(tolerance({0x1p23, -0x1p22, 1}), 0);
  EXPECT_GT(tolerance({0x1p24, -0x1p24, 1}), 1);
  EXPECT_EQ(tolerance({3e38, 3e38, -3e38}), kInf);
  // Three additions, each good to 2^-24 of at most 2.
  EXPECT_NEAR(static_cast<double>(tolerance({0.5, 0.5, -0.5, 0.5})), 3 * 0x1p-23, 1e-12);
}

TEST(Bounds, HoldForPlainFloatCodeAndRejectSlightlyWrongCode) {
  Random random(1);
  const Array x = random_array(random, float32, {50}, moderate_value);
  const auto softmax = [&](float wrongness) {
    const auto largest = static_cast<float>(std::ranges::max(x.values));
    const auto power = [&](Real value) { return std::exp(static_cast<float>(value) - largest); };
    float total = 0;
    for (const Real value : x.values) total += power(value);
    return tabulate(float32, x.shape,
                    [&](const Ints& at) { return power(x.at(at)) / total * wrongness; });
  };
  EXPECT_TRUE(agrees(softmax(1), softened("softmax", x, 0)));
  EXPECT_FALSE(agrees(softmax(1.00001F), softened("softmax", x, 0)));
}

}  // namespace
}  // namespace jit::test
