#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/reference/contraction.h"
#include "numerics/samples.h"
#include "support/support.h"

namespace jit::test {
namespace {

TEST(Matmul, Examples) {
  expect_answers({
      {FORMULA(matmul(x, y)), f32({}, {2, 0}), f32({}, {0, 2}), f32({0, 0, 0, 0}, {2, 2})},
      {FORMULA(matmul(x, y) + 1), f32({}, {2, 0}), f32({}, {0, 2}), f32({1, 1, 1, 1}, {2, 2})},
      {FORMULA(matmul(x, y)), f32({}, {0, 1}), f32({1, 2}, {1, 2}), f32({}, {0, 2})},
      // No zero is skipped.
      {FORMULA(matmul(x, y)), f32({0, 0, 1, 1}, {2, 2}), f32({kInf, 1, 1, 1}, {2, 2}),
       f32({kNan, 0, kInf, 2}, {2, 2})},
      // NaN passes an epilogue that a library might take for its own relu.
      {FORMULA(nn::relu(matmul(x, y))), f32({kNan, 1, -1, -1}, {2, 2}), f32({1, 1, 1, 1}, {2, 2}),
       f32({kNan, kNan, 0, 0}, {2, 2})},
      // All 24 bits take part, which they would not on tensor cores.
      {FORMULA(matmul(x, y)), f32({0x1p23 + 1, 0}, {1, 2}), f32({1, 0, 0, 1}, {2, 2}),
       f32({0x1p23 + 1, 0}, {1, 2})},
      {FORMULA(matmul(x, y)), i8({100, 100}), i8({2, 1}), i8({44}, {})},
  });
}

TEST(Matmul, OfHalfTypesAccumulatesInF32AndRoundsBeforeItsEpilogue) {
  expect_answers({
      {FORMULA(matmul(x, y)), f16({2048, 1, 1, 300, -300}, {1, 5}),
       f16({1, 0, 1, 0, 1, 0, 300, 0, 300, 0}, {5, 2}), f16({2050, 0}, {1, 2})},
      {FORMULA(matmul(x, y)), bf16({256, 1, 1}), bf16({1, 1, 1}), bf16({258}, {})},
      {FORMULA(vecdot(x, y)), f16({300, -300, 1}), f16({300, 300, 1}), f16({1}, {})},
      {FORMULA(einsum("i,i", x, y)), f16({300, -300, 1}), f16({300, 300, 1}), f16({1}, {})},
      {FORMULA(matmul(x, y) / 400), f16({400, 0}, {1, 2}), f16({400, 1, 0, 0}, {2, 2}),
       f16({kInf, 1}, {1, 2})},
  });
}

const Pair kPlain{"a @ b", [](const Tensors& x) { return matmul(x[0], x[1]); },
                  [](const Arrays& x) { return multiplied(x[0], x[1]); }};
const Pair kTransposed{
    "b.T @ a.T",
    [](const Tensors& x) { return matmul(matrix_transpose(x[1]), matrix_transpose(x[0])); },
    [](const Arrays& x) { return contracted(x, {"mk", "kn"}, "nm"); }};

using MatmulOf = testing::TestWithParam<DType>;

/// An infinity in the last row and column also shows a tile whose padding leaks into the result.
TEST_P(MatmulOf, RaggedSizesIsWithinItsBound) {
  Random random(1);
  std::vector<Arrays> calls;
  const auto size = [&] { return random.pick({0, 1, 1, 2, 3, 5, 8, 13, 16, 17, 31, 33, 64, 67}); };
  for (int call = 0; call < (exhaustive() ? 400 : 16); ++call) {
    const Ints mnk = call == 0   ? Ints{19, 37, 531}
                     : call == 1 ? Ints{7, 9, 1031}
                                 : Ints{size(), size(), size()};
    const Sampler sampler = call % 2 == 0 ? whole_value : moderate_value;
    Arrays& operands = calls.emplace_back();
    for (const Ints& shape : {Ints{mnk[0], mnk[2]}, Ints{mnk[2], mnk[1]}}) {
      Reals& values =
          operands.emplace_back(random_array(random, GetParam(), shape, sampler)).values;
      if (call % 3 == 2 && !values.empty()) values.back() = kInf;
    }
  }
  expect_agreement({kPlain, kTransposed}, calls);
}

INSTANTIATE_TEST_SUITE_P(, MatmulOf, testing::ValuesIn(kFloatDTypes), dtype_name);

/// One more than a grid has room for on its second and third axes.
TEST(Matmul, Of65536Batches) {
  Random random(1);
  expect_agreement({kPlain}, {{random_array(random, float32, {65'536, 2, 2}),
                               random_array(random, float32, {65'536, 2, 2})}});
}

TEST(Einsum, DiagonalsBroadcastsAndSeveralOperands) {
  const auto pair = [](const char* spelling, const std::vector<int>& operands,
                       const std::vector<std::string>& letters, const char* result) {
    return Pair{spelling, [=](const Tensors& x) { return einsum(spelling, gather(x, operands)); },
                [=](const Arrays& x) { return contracted(gather(x, operands), letters, result); }};
  };
  Random random(1);
  std::vector<Arrays> calls;
  for (const std::int64_t n : {5, 3, 1, 0}) {
    calls.push_back({random_array(random, float32, {n, n}),
                     random_array(random, float32, {2, n, 3}),
                     random_array(random, float32, {1, 3, n})});
  }
  expect_agreement({pair("ii", {0}, {"ii"}, ""), pair("ii,bij->j", {0, 1}, {"ii", "bij"}, "j"),
                    pair("...ij,...jk", {1, 2}, {"bij", "bjk"}, "bik"),
                    pair("li,bij,cjk->kbl", {0, 1, 2}, {"li", "bij", "cjk"}, "kbl")},
                   calls);
}

}  // namespace
}  // namespace jit::test
