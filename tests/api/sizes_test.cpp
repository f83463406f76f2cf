// Symbolic sizes and guards.

#include "support/support.h"

namespace jit::test {
namespace {

TEST(Sizes, AHundredLengthsCompileTwice) {
  const auto f = trace([](Tensor x, Tensor y) { return x * y + x.shape()[0]; });
  for (int i = 0; i < 100; ++i) {
    const int length = (i + 7) % 100;  // passes through 0 and 1
    const std::vector<float> y = floats(f(counting({length}), counting({length})));
    ASSERT_EQ(std::ssize(y), length);
    for (int k = 0; k < length; ++k) ASSERT_EQ(y[k], k * k + length);
  }
  EXPECT_EQ(f.report().compilations, 2);
  EXPECT_THAT(f.report().recompile_reasons, ElementsAre("arg0 has size 8 on axis 0, not 7"));
}

TEST(Sizes, TheSecondLengthMayBeZeroOrOne) {
  for (const int second : {0, 1}) {
    const auto f = trace([](Tensor x, Tensor y) { return x[Slice{1}] - y[Slice{0, -1}]; });
    for (const int length : {4, second, 9, 0, 1, 2}) {
      EXPECT_EQ(floats(f(counting({length}), counting({length}))),
                std::vector<float>(std::max(length - 1, 0), 1));
    }
    EXPECT_EQ(f.report().compilations, 2);
  }
}

TEST(Sizes, OnlyTheAxisThatChangedTurnsSymbolic) {
  const auto f = trace([](Tensor x) { return -x; });
  f(counting({2, 3}));
  EXPECT_THAT(f.dump(Stage::traced), HasSubstr("f32[2, 3]"));
  f(counting({4, 3}));
  EXPECT_THAT(f.dump(Stage::traced), HasSubstr("f32[s0, 3]"));
}

TEST(Sizes, AxesThatWereEqualByChanceStayFree) {
  const auto f = trace([](Tensor x, Tensor y) { return std::pair(x + 1, y + 1); });
  f(counting({2}), counting({2}));
  f(counting({3}), counting({3}));
  EXPECT_EQ(f(counting({4}), counting({5})).second.size(), 5);
  EXPECT_EQ(f.report().compilations, 2);
}

TEST(Sizes, ASizeThatBecomesOneBroadcastsAsItDoesEagerly) {
  const auto f = trace([](Tensor x, Tensor y) { return x + y; });
  f(counting({2}), counting({2}));
  f(counting({3}), counting({3}));
  EXPECT_THAT(floats(f(counting({3}), ones({1}))), ElementsAre(1, 2, 3));
  EXPECT_THAT(floats(f(counting({3}), counting({3}))), ElementsAre(0, 2, 4));
  EXPECT_THAT(error_of([&] { f(counting({3}), counting({2})); }), HasSubstr("[3] and [2]"));
}

TEST(Sizes, DeclaredAxesCompileOnceAndNeverBroadcast) {
  const auto f = trace([](Tensor x, Tensor y) { return x + y; },
                       {.symbolic_axes = {{0, 0, "n"}, {1, -1, "m"}}});
  for (const int n : {1, 0, 5}) EXPECT_EQ(f(counting({n}), counting({n})).size(), n);
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_THAT(error_of([&] { f(counting({3}), counting({1})); }), HasSubstr("[n=3] and [m=1]"));
}

TEST(Sizes, AxesOfOneNameMustBeEqual) {
  const auto f =
      trace([](Tensor x, Tensor) { return x; }, {.symbolic_axes = {{0, 0, "n"}, {1, 0, "n"}}});
  f(counting({2}), counting({2}));
  EXPECT_THAT(error_of([&] { f(counting({2}), counting({3})); }),
              HasSubstr("'n' must be equal, but are 2 and 3"));
}

TEST(Sizes, ArithmeticStaysSymbolic) {
  const auto f = trace(
      [](Tensor x) {
        const Dim n = x.shape()[0];
        return std::tuple(arange(2 * n + 1), zeros({n / 2, n % 3}), x / n, x[Slice{n / 2}]);
      },
      {.symbolic_axes = {{0, 0, "n"}}});
  for (const int n : {5, 0, 1, 8}) {
    const auto [range, block, scaled, half] = f(counting({n}));
    EXPECT_EQ(range[-1].item<int>(), 2 * n);
    EXPECT_EQ(block.shape(), (Shape{n / 2, n % 3}));
    EXPECT_EQ(half.size(), n - n / 2);
    if (n > 1) EXPECT_EQ(scaled[1].item<float>(), 1.F / n);
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST(Sizes, ReadingASizeNeverGoesStale) {
  const auto f = trace([](Tensor x) { return x * static_cast<double>(x.shape()[0].value()); });
  const std::string where = line(-1);
  for (const int n : {2, 3, 4, 3}) EXPECT_EQ(f(ones({n}))[0].item<int>(), n);
  EXPECT_EQ(f.report().compilations, 3);
  EXPECT_THAT(f.report().recompile_reasons.back(), HasSubstr(where + " relies on that size"));
}

TEST(Sizes, AComparisonGuardsOnlyItsAnswer) {
  const auto f = trace([](Tensor x) { return x.shape()[0] > 4 ? x + 1 : x - 1; },
                       {.symbolic_axes = {{0, 0, "n"}}});
  for (const int n : {5, 9, 4, 1, 7}) EXPECT_EQ(f(zeros({n}))[0].item<int>(), n > 4 ? 1 : -1);
  EXPECT_THAT(f.report().recompile_reasons,
              ElementsAre(AllOf(HasSubstr("s0 (n) is 4"), HasSubstr("sizes_test.cpp"))));
}

TEST(Sizes, SizesThatMustAgreeAreGuarded) {
  const auto f = trace([](Tensor x, Tensor y) { return x[Slice{{}, {}, 2}] + y; },
                       {.symbolic_axes = {{0, 0, "n"}, {1, 0, "m"}}});
  EXPECT_THAT(floats(f(counting({5}), ones({3}))), ElementsAre(1, 3, 5));
  EXPECT_THAT(floats(f(counting({4}), ones({2}))), ElementsAre(1, 3));
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_THAT(error_of([&] { f(counting({9}), ones({2})); }), HasSubstr("do not broadcast"));
}

TEST(Sizes, ManyCompilationsGetOneWarning) {
  const Warnings warnings;
  const auto f = trace([](Static<int>) { return std::vector<Tensor>(); }, {.name = "churn"});
  for (int i = 0; i < 40; ++i) f(i);
  EXPECT_THAT(warnings.seen(), ElementsAre(HasSubstr("churn has been compiled 16 times")));
}

TEST(Sizes, OutsideATraceTheyAreIntegers) {
  EXPECT_EQ((Dim(-7) / 2).value(), -4);
  EXPECT_EQ((Dim(-7) % 2).value(), 1);
  EXPECT_THAT(error_of([] { Dim(1) / 0; }), HasSubstr("divided by zero"));
  EXPECT_THAT(error_of([] { Dim(INT64_MAX) + 1; }), FailsHere("overflows"));
}

TEST(Sizes, AnAxisMayCountFromTheEnd) {
  const Shape shape = counting({2, 3}).shape();
  EXPECT_EQ(shape[-1], 3);
  EXPECT_THAT(error_of([&] { shape[2]; }), FailsHere("no axis 2 among 2"));
}

TEST(Sizes, SlicesOfSlicesKeepSmallSizes) {
  const auto f = trace(
      [](Tensor x) {
        Tensor tail = x;
        for (int level = 0; level < 10; ++level) {
          const Dim half = x.shape()[0] / 2;
          x = x[Slice{0, half}] + x[Slice{half, 2 * half}];
          tail = tail[Slice{level - 30}];
        }
        return std::pair(x, tail);
      },
      {.symbolic_axes = {{0, 0, "n"}}});
  for (const int n : {1024, 2050}) {
    const auto [sums, tail] = f(ones({n}));
    EXPECT_EQ(floats(sums), std::vector<float>(n / 1024, 1024));
    EXPECT_EQ(tail.size(), 21);
  }
  EXPECT_EQ(f.report().compilations, 1);
  EXPECT_LT(f.dump(Stage::traced).size(), 50'000U);
}

}  // namespace
}  // namespace jit::test
