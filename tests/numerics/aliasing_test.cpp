#include <utility>

#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/samples.h"
#include "support/support.h"

// An input is overwritten only when it is dead, or read solely at the index being written.

namespace jit::test {
namespace {

Tensor backwards(const Tensor& x) { return flip(arange(x.shape()[0])); }

/// Each gives the type of `x`, a square matrix, and reads it where it has already written.
const std::vector<Formula> kHazards{
    {FORMULA(matrix_transpose(x) + y)},
    {FORMULA(x + flip(x))},
    {FORMULA(x + x[0])},
    {FORMULA(roll(x, 1) * 2)},
    {FORMULA(concat({y[Slice{0, 1}], x[Slice{0, -1}]}))},
    {FORMULA(x - max(x, 1, true) + sum(x, 1, true))},
    {FORMULA(x - sum(x, 0))},
    {FORMULA(x - sum(x, 1))},
    {FORMULA(x - sum(x))},
    {FORMULA(cumulative_sum(flip(x, 1), 1))},
    {FORMULA(take(x, backwards(x), 0) + x)},
    {FORMULA(scatter(x, backwards(x), x, 0))},
    {FORMULA(scatter_add(x, backwards(x), y, 1) + x)},
    {FORMULA(matmul(x, y))},
    {FORMULA(matmul(y, x) + x)},
    {FORMULA(matmul(y, y) + x)},
    {FORMULA(matmul(y, y) + matrix_transpose(x))},
};

/// Whole numbers, so that all calls must agree exactly. The size spans several tiles and threads.
TEST(Aliasing, DonatedAndOverlappingInputsGiveTheSameResult) {
  const std::int64_t n = simulated() ? 35 : 531;
  Random random(1);
  const Tensor x = upload(random_array(random, float32, {n, n}));
  const Tensor y = upload(random_array(random, float32, {n, n}));
  for (const Formula& hazard : kHazards) {
    SCOPED_TRACE(hazard.text);
    const auto function = trace(hazard.apply, {.donate = {0}});
    const std::vector<float> original = floats(x);
    const std::vector<float> expected = floats(function(x, y));
    ASSERT_TRUE(floats(x) == original) << "an input that was not given up has changed";

    EXPECT_TRUE(floats(function(x.copy(), y)) == expected) << "donated";
    const Tensor both = x.copy();
    function.call_into(both, both, y);
    EXPECT_TRUE(floats(both) == expected) << "into the input";
    const Tensor rows = concat({x, x[Slice{0, 1}]});
    function.call_into(rows[Slice{1}], rows[Slice{0, -1}], y);
    EXPECT_TRUE(floats(rows[Slice{1}]) == expected) << "into the input, a row further";
  }
}

TEST(Aliasing, ADonatedInputLastsUntilItsLastReader) {
  const auto function = trace(
      [](Tensor x) {
        const Tensor changed = scatter_add(x, arange(2), 10, 0);
        return Tensors{changed, x + 1, matmul(changed, x), sum(x, 0), matrix_transpose(x)};
      },
      {.donate = {0}});
  const Arrays results = download(function(counting({2, 2})));
  const Arrays answers{f32({10, 11, 12, 13}, {2, 2}), f32({1, 2, 3, 4}, {2, 2}),
                       f32({22, 43, 26, 51}, {2, 2}), f32({2, 4}), f32({0, 2, 1, 3}, {2, 2})};
  for (std::size_t i = 0; i < answers.size(); ++i) EXPECT_TRUE(same(results[i], answers[i])) << i;
}

TEST(Aliasing, AViewKeepsItsBaseFromBeingOverwritten) {
  const auto function =
      trace([](Tensor x) { return scatter(x, arange(2), 9, 0); }, {.donate = {0}});
  Tensor x = counting({2, 2});
  const Tensor view = reshape(x, {4});
  EXPECT_THAT(floats(function(std::move(x))), testing::Each(9));
  EXPECT_THAT(floats(view), ElementsAre(0, 1, 2, 3));
}

TEST(Aliasing, ScattersLeaveWhatOthersStillNeed) {
  const Tensor captured = counting({3});
  const auto function = trace([&](Tensor at) {
    const Tensor shared = cumulative_sum(captured);
    return stack({scatter_add(captured, at, 10), scatter_add(shared, at, 10),
                  scatter(shared, at - 1, 7), shared});
  });
  for (int call = 0; call < 2; ++call) {
    EXPECT_THAT(floats(function(tensor({1}))), ElementsAre(0, 11, 2, 0, 11, 3, 7, 1, 3, 0, 1, 3));
  }
}

}  // namespace
}  // namespace jit::test
