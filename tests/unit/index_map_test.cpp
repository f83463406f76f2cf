#include "ir/index_map.h"

#include <gtest/gtest.h>

namespace jit::ir {
namespace {

const Size n = Size::symbol(0);
const Size m = Size::symbol(1);

Size d(int id) { return Size::index(id); }

TEST(LongDivision, LeavesWhatTheDivisorDoesNotDivide) {
  EXPECT_EQ(long_division(n * m * 6 + n + 5, m * 2), std::pair(n * 3, n + 5));
  EXPECT_EQ(long_division((n + 1) * (m + 2), n + 1), std::pair(m + 2, Size(0)));
  EXPECT_EQ(long_division(n, 0), std::pair(Size(0), n));
}

TEST(ReshapeMap, SplitsWithoutQuotientsAndLeavesOtherAxesAlone) {
  EXPECT_EQ(reshape_map({n, m, 12}, {n, m, 3, 4}), (Sizes{d(0), d(1), d(2) * 4 + d(3)}));
  EXPECT_EQ(reshape_map({1, n, 1}, {n}), (Sizes{0, d(0), 0}));
  EXPECT_EQ(reshape_map({n, m, 5}, {n * m, 5})[2], d(1));
}

TEST(ReshapeMap, KeepsTheRowMajorPosition) {
  const std::vector<Sizes> shapes{
      {n * m * 6}, {n, m, 6}, {6, m, n}, {n * 2, 1, m * 3}, {3, n * m, 2, 1}};
  for (const Sizes& from : shapes) {
    for (const Sizes& to : shapes) {
      EXPECT_EQ(offset_of(reshape_map(from, to), dense_strides(from)), position_in(to))
          << to_string(from) << " to " << to_string(to);
    }
  }
}

TEST(ReshapeMap, StaysWithinItsSource) {
  const std::vector<Sizes> shapes{{24}, {2, 12}, {3, 8}, {4, 3, 2}, {2, 1, 2, 6}};
  for (const Sizes& from : shapes) {
    for (const Sizes& to : shapes) {
      const Sizes map = reshape_map(from, to);
      for (int position = 0; position < 24; ++position) {
        const Sizes point = compose(reshape_map(to, {24}), {position});
        EXPECT_EQ(compose(map, point), compose(reshape_map(from, {24}), {position}));
      }
    }
  }
}

TEST(SimplifyWithin, SettlesOnlyWhatTheRangesShow) {
  EXPECT_EQ(simplify_within(floor_div(d(0) * m + d(1), m), {n, m}), d(0));
  EXPECT_EQ(simplify_within(floor_div(23 - d(0) * 4 - d(1), 4), {6, 4}), 5 - d(0));
  const Size unsettled = floor_div(d(0) * 4 + d(1) + 1, 4);
  EXPECT_EQ(simplify_within(unsettled, {6, 4}), unsettled);
}

}  // namespace
}  // namespace jit::ir
