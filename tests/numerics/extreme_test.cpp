#include <fmt/format.h>

#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/op_table.h"
#include "numerics/reference/reduction.h"
#include "numerics/samples.h"
#include "support/support.h"

// max, min, argmax and argmin: NaN wins, ties go to the lowest logical index, and the identities
// are true infinities.

namespace jit::test {
namespace {

TEST(Extremes, Examples) {
  expect_answers({
      {FORMULA(max(x, 1)), f32({-kInf, -kInf, 2, kNan, -0.0, 0, -0.0, -0.0}, {4, 2}), kNone,
       f32({-kInf, kNan, 0, -0.0})},
      {FORMULA(min(x, 0)), f32({kInf, kNan, 0, kInf, -kInf, -0.0}, {2, 3}), kNone,
       f32({kInf, kNan, -0.0})},
      {FORMULA(argmax(x, 1)),
       f32({1, kNan, 9, kNan, -kInf, -kInf, -kInf, -kInf, -1, -0.0, 0, 0}, {3, 4}), kNone,
       i64({1, 0, 1})},
      {FORMULA(argmin(flip(x))), i8({-128, 5, -128, 7}), kNone, i64({1}, {})},
      {FORMULA(argmax(matrix_transpose(x))), u8({0, 255, 255, 0}, {2, 2}), kNone, i64({1}, {})},
      {FORMULA(max(pad(x, 2, -5))), f16({-9, -7}), kNone, f16({-5}, {})},
  });
}

/// The reduction `name` of a view of a matrix, which is flipped on `flips` and maybe transposed.
Pair through_view(const char* name, const AxisList& axes, const AxisList& flips = {},
                  const AxisList& order = {0, 1}) {
  return {
      fmt::format("{} on ({}), flipped on ({}), in the order ({})", name, fmt::join(axes, ", "),
                  fmt::join(flips, ", "), fmt::join(order, ", ")),
      [=](const Tensors& x) {
        return reduction_named(name).apply(permute_dims(flip(x[0], flips), order), axes, false);
      },
      [=](const Arrays& x) { return reduced(name, permuted(flipped(x[0], flips), order), axes); }};
}

/// `background`, but for `count` elements anywhere. A lane, warp or share of the work that misses
/// one of them, or prefers the wrong one, changes the answer.
Array needles(Random& random, DType dtype, const Ints& shape, Real background, Real needle,
              int count) {
  Array x{dtype, shape, Reals(size_of(shape), background)};
  while (count-- > 0) x.values[random.between(0, size_of(shape) - 1)] = needle;
  return x;
}

TEST(Extremes, FindTheFirstOfEqualsWhereverItLies) {
  const std::int64_t split = simulated() ? 9001 : 70'001;
  Random random(1);
  std::vector<Arrays> calls;
  for (const Ints& shape :
       std::vector<Ints>{{2, split}, {split, 2}, {1, 1}, {3, 17}, {67, 5}, {33, 131}}) {
    const int count = size_of(shape) > split ? 6 : 12;
    calls.push_back({needles(random, float32, shape, -kInf, random.pick({kNan, -1.0}), count)});
    calls.push_back({needles(random, float32, shape, kInf, random.pick({kNan, 1.0}), count)});
  }
  expect_agreement({through_view("argmax", {1}), through_view("argmin", {0}, {0}),
                    through_view("argmax", {0, 1}, {1}, {1, 0}), through_view("max", {0}),
                    through_view("min", {1}, {1})},
                   calls);
}

using ExtremesOf = testing::TestWithParam<DType>;

/// A row of each edge value alone shows an identity that is not the dtype's true extreme.
TEST_P(ExtremesOf, EveryPairOfEdgeValues) {
  const Reals& values = edge_values(GetParam());
  const std::int64_t count = std::ssize(values);
  const Array pairs = tabulate(GetParam(), {count * count, 3}, [&](const Ints& at) {
    return values[at[1] == 1 ? at[0] % count : at[0] / count];
  });
  expect_agreement(
      {through_view("max", {1}), through_view("min", {1}), through_view("argmax", {1}),
       through_view("argmin", {1}), through_view("any", {1}), through_view("all", {1})},
      {{pairs}});
}

INSTANTIATE_TEST_SUITE_P(, ExtremesOf, testing::ValuesIn(dtypes_to_test()), dtype_name);

TEST(Extremes, AtPositionsBeyondThirtyTwoBits) {
  const std::int64_t n = exhaustive() && !simulated() ? (std::int64_t{1} << 31) + 5 : 1005;
  const Tensor x = trace([=] { return (arange(n) == n - 2).astype(uint8); })();
  const auto function = trace([](Tensor t) { return stack({argmax(t), argmax(flip(t))}); });
  EXPECT_THAT(function(x).to_vector<std::int64_t>(), ElementsAre(n - 2, 1));
  EXPECT_EQ(take(x, argmax(x)).item<int>(), 1);
}

TEST(Extremes, OfNoElementsAreAnErrorEvenWhereTheSizeIsSymbolic) {
  for (const char* name : {"max", "argmin"}) {
    const auto function = trace([=](Tensor x) { return reduction_named(name).apply(x, 1, false); },
                                {.symbolic_axes = {{0, 0, "rows"}, {0, 1, "columns"}}});
    EXPECT_EQ(download(function(upload(f32({0, 1}, {1, 2})))).values.size(), 1);
    EXPECT_EQ(download(function(upload(f32({}, {0, 2})))).shape, Ints{0});
    EXPECT_THAT(error_of([&] { function(upload(f32({}, {2, 0}))); }), HasSubstr(name));
  }
}

}  // namespace
}  // namespace jit::test
