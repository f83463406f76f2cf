#include "base/size.h"

#include <random>

#include <gtest/gtest.h>
#include <jit/error.h>

namespace jit {
namespace {

const Size n = Size::symbol(0);
const Size m = Size::symbol(1);

TEST(Size, EqualSizesCompareEqual) {
  EXPECT_EQ((n + 1) * (m - 1), m * n + m - n - 1);
  EXPECT_EQ(n + m - n, m);
  EXPECT_EQ(floor_div(4 * n + 7, 2), 2 * n + 3);
  EXPECT_EQ(floor_div(n + 3, 2), floor_div(n + 1, 2) + 1);
  EXPECT_EQ(positive_part(positive_part(n - 1) - 1), positive_part(n - 2));
  EXPECT_EQ(min(n, n + 1), n);
  EXPECT_NE(n, Size::index(0));
}

TEST(Size, Prints) {
  EXPECT_EQ(to_string(2 * n * m - floor_div(n + 1, 2) - 3),
            "2 * s0 * s1 - ((s0 + 1) floordiv 2) - 3");
  EXPECT_EQ(to_string(Sizes{0, 0 - Size::index(1), positive_part(n - 1)}),
            "[0, -d1, max(s0 - 1, 0)]");
}

TEST(Size, OverflowAndDivisionByZeroAreErrors) {
  const std::vector<std::int64_t> symbols{std::int64_t{1} << 32, 0};
  EXPECT_THROW((n * n).evaluate(symbols), Error);
  EXPECT_THROW(floor_div(n, m).evaluate(symbols), Error);
  EXPECT_THROW(floor_div(Size(INT64_MIN), -1), Error);
}

TEST(Size, SimplifyingKeepsTheValueAndTheSign) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): it must repeat
  for (int round = 0; round < 500; ++round) {
    const auto small = [&](int low, int high) {
      return std::uniform_int_distribution<std::int64_t>(low, high)(random);
    };
    const std::vector<std::int64_t> symbols{small(0, 9), small(0, 9)};
    std::vector<std::pair<Size, std::int64_t>> made{
        {n, symbols[0]}, {m, symbols[1]}, {3, 3}, {-2, -2}};
    for (int step = 0; step < 6; ++step) {
      const auto [a, x] = made[random() % made.size()];
      const auto [b, y] = made[random() % made.size()];
      switch (small(0, 4)) {
        case 0: made.emplace_back(a + b, x + y); break;
        case 1: made.emplace_back(a - b, x - y); break;
        case 2: made.emplace_back(a * b, x * y); break;
        case 3: made.emplace_back(max(a, b), std::max(x, y)); break;
        default:
          if (y != 0) made.emplace_back(floor_div(a, b), std::floor(static_cast<double>(x) / y));
      }
      const auto& [size, value] = made.back();
      ASSERT_EQ(size.evaluate(symbols), value) << to_string(size);
      ASSERT_TRUE(value >= 0 || !size.is_nonnegative()) << to_string(size);
    }
  }
}

}  // namespace
}  // namespace jit
