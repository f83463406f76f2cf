// Large graphs and large tensors.

#include <numeric>

#include "support/support.h"

namespace jit::test {
namespace {

TEST(Large, AChainOfAHundredThousandOps) {
  const auto f = trace([](Tensor x, Tensor y) {
    for (int i = 0; i < 50'000; ++i) x = (x ^ y) + y;
    return x;
  });
  std::uint32_t expected = 1;
  for (int i = 0; i < 50'000; ++i) expected = (expected ^ 12345U) + 12345U;
  EXPECT_EQ(f(tensor({1U}), tensor({12345U})).item<std::uint32_t>(), expected);
}

TEST(Large, AThousandInputsAndOutputs) {
  std::vector<Tensor> inputs;
  inputs.reserve(1000);
  for (int i = 0; i < 1000; ++i) inputs.push_back(tensor({i, 1}));
  const auto sum = trace(
      [](std::vector<Tensor> all) { return std::accumulate(all.begin(), all.end(), Tensor(0)); });
  EXPECT_THAT(floats(sum(inputs)), ElementsAre(499'500, 1000));

  const auto negate = trace([](std::vector<Tensor> all) {
    for (Tensor& x : all) x = -x;
    return all;
  });
  const std::vector<Tensor> outputs = negate(inputs);
  for (int i = 0; i < 1000; ++i) ASSERT_THAT(floats(outputs[i]), ElementsAre(-i, -1));
  EXPECT_LT(negate.report().steps.launches, 40);
}

TEST(Large, ManyStridedInputsOfHighRankStayWithinTheParameterLimit) {
  const Tensor x = counting({2, 2, 2, 2, 2, 2, 2, 2, 2, 4})[{ellipsis, Slice{0, 4, 2}}];
  const auto sum = trace(
      [](std::vector<Tensor> all) { return std::accumulate(all.begin(), all.end(), Tensor(0)); });
  EXPECT_EQ(floats(sum(std::vector(50, x))), floats(x * 50));
}

/// On the CPU these are large enough for threads and for streaming stores.
TEST(Large, RaggedRowsAndMisalignedOutputs) {
  const int rows = simulated() ? 5 : 4500;
  const int columns = 1021;
  const auto f = trace([](Tensor x, Tensor row) { return std::pair(x + row, x > row); });
  const Tensor row = counting({columns}) * 2;
  for (const int n : {rows, rows + 1}) {  // static, then symbolic
    const auto [sum, mask] = f(counting({n, columns}), row);
    const Tensor shifted = empty({n * columns + 1});
    f.call_into(
        {from_blob(shifted[Slice{1}].data(), float32, {n, columns}, {}, row.device()), mask},
        counting({n, columns}), row);
    std::vector<float> expected(static_cast<std::size_t>(n) * columns);
    for (int i = 0; i < n * columns; ++i) expected[i] = static_cast<float>(i + i % columns * 2);
    EXPECT_TRUE(floats(sum) == expected);
    EXPECT_TRUE(floats(shifted[Slice{1}]) == expected);
    const std::vector<bool> flags = mask.to_vector<bool>();
    EXPECT_EQ(std::count(flags.begin(), flags.end(), false), columns);
  }
}

TEST(Large, OffsetsBeyondThirtyTwoBits) {
  const std::int64_t n = exhaustive() && !simulated() ? (std::int64_t{1} << 31) + 5 : 1005;
  const Tensor x = trace([=] { return (arange(n) % 251).astype(uint8); })();
  const Tensor y = trace([](Tensor t) { return t[Slice{{}, {}, -1}] + 1; })(x);
  EXPECT_EQ(x[-1].item<int>(), (n - 1) % 251);
  EXPECT_EQ(y[0].item<int>(), (n - 1) % 251 + 1);
  EXPECT_EQ(y[-1].item<int>(), 1);
}

}  // namespace
}  // namespace jit::test
