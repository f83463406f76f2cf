#include "support/support.h"

namespace jit::test {
namespace {

TEST(Explain, GivesEachKernelsLinesAndWorkAndWhyItEnds) {
  const std::string first = line(3);
  const auto f = trace(
      [](Tensor x, Tensor w) {
        const Tensor scaled = x * 2;
        const Tensor hidden = tanh(matmul(scaled, w));
        return sum(hidden, 1);
      },
      {.name = "layer"});
  f(ones({10, 25}), ones({25, 4}));
  EXPECT_THAT(
      f.explain(),
      AllOf(
          testing::StartsWith("layer for "), HasSubstr(": 3 kernels, "),
          HasSubstr("1. multiply_0: pointwise, [10, 25]\n   lines   " + first +
                    "\n   work    2 kB, 250 flop\n   reads   arg0\n   stores  t0 f32[10, 25] of " +
                    first + " for 2, because a matmul reads its operands from memory\n"),
          HasSubstr("2. matmul: contraction, [10, 25] times [25, 4]\n"),
          HasSubstr("for 3, because a matmul fuses only with elementwise readers\n"),
          HasSubstr("3. tanh_sum_1: row_reduction, [10] along [4]\n"),
          HasSubstr("stores  out0 f32[10] of ")));
}

TEST(Explain, KeepsSymbolicSizes) {
  const auto f = trace([](Tensor x) { return x + 1; });
  EXPECT_THAT(
      f.compile(Spec{float32, {"batch", 3}}, Target(default_device())).explain(),
      AllOf(HasSubstr("pointwise, [batch, 3]"), HasSubstr("(24 * batch) B, (3 * batch) flop")));
  f(ones({2}));
  f(ones({3}));
  EXPECT_THAT(f.explain(),
              AllOf(HasSubstr("s0 is axis 0 of arg0\n"), HasSubstr("pointwise, [s0]")));
}

TEST(Explain, SaysThatAReductionIsSplit) {
  const auto f = trace([](Tensor x) { return sum(x); });
  EXPECT_THAT(f.compile(Spec{float32, {"n"}}, Target(default_device())).explain(),
              HasSubstr("for 2, because a long reduction is done in parts"));
}

TEST(Explain, NamesEachKindOfBoundary) {
  const auto why = [](auto fn) {
    return trace(fn).compile(Spec{float32, {64, 64}}, Target(default_device())).explain();
  };
  EXPECT_THAT(why([](Tensor x) { return x - sum(x, 0) - sum(x, 1, true); }),
              HasSubstr("because its reader reduces along other axes"));
  EXPECT_THAT(why([](Tensor x) { return pad(sum(x, 1), 1); }),
              HasSubstr("because its reader pads it"));
  EXPECT_THAT(why([](Tensor x) { return matmul(x, x) + matmul(x, matrix_transpose(x)); }),
              HasSubstr("because its reader is the epilogue of another matmul"));
  EXPECT_THAT(why([](Tensor x) { return flip(matmul(x, x)); }),
              HasSubstr("because its reader takes it in another order"));
  EXPECT_THAT(why([](Tensor x) { return scatter(x, arange(2), 1, 0) * 2; }),
              AllOf(HasSubstr("because a gather or a scatter needs it in memory"),
                    HasSubstr("because a scatter works in memory")));
}

TEST(Explain, NeedsACallOrAProgram) {
  const auto f = trace([](Tensor x) { return x; });
  EXPECT_THAT(error_of([&] { f.explain(); }), FailsHere("fn has not been called yet"));
}

}  // namespace
}  // namespace jit::test
