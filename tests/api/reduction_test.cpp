#include <cmath>

#include "api/op_check.h"

namespace jit::test {
namespace {

template <class... Arguments>
concept CanSum = requires(Tensor x, Arguments... arguments) { sum(x, arguments...); };
static_assert(CanSum<int, bool> && CanSum<std::vector<std::size_t>> &&
              CanSum<Static<int>, Static<bool>>);
static_assert(!CanSum<bool> && !CanSum<int, int> && !CanSum<double> && !CanSum<Tensor>);

TEST(Reductions, RunOverAnyAxes) {
  check_ops(counting({2, 2, 3}), [](const Tensor& x, Expect& expect) {
    expect(sum(x), {}, {66});
    expect(sum(x, 0), {2, 3}, {6, 8, 10, 12, 14, 16});
    expect(x.sum(-1), {2, 2}, {3, 12, 21, 30});
    expect(sum(x, {2, 0}, true), {1, 2, 1}, {24, 42});
    expect(sum(x, {}, true), {1, 1, 1}, {66});
    expect(sum(x[1], std::vector<int>{}), {2, 3}, {6, 7, 8, 9, 10, 11});
    expect(x.prod(2), {2, 2}, {0, 60, 336, 990});
    expect(x.mean(1), {2, 3}, {1.5, 2.5, 3.5, 7.5, 8.5, 9.5});
    expect(x.max(-1, true), {2, 2, 1}, {2, 5, 8, 11});
    expect(x.min({0, 1}), {3}, {0, 1, 2});
    expect((x > 9).any(2), {2, 2}, {0, 0, 0, 1}, bool_);
    expect(x.all({1, 2}), {2}, {0, 1}, bool_);
  });
}

TEST(Reductions, VarianceIsCentred) {
  check_ops(tensor({10001.F, 10003.F, 2.F, 8.F}, {2, 2}), [](const Tensor& x, Expect& expect) {
    expect(var(x, 1), {2}, {1, 9});
    expect(x.var(1, true), {2, 1}, {1, 9});
    expect(x.var(1, 1), {2}, {2, 18});
    expect(x.std(-1), {2}, {1, 3});
    expect(x.std(1, 1.5, true), {2, 1}, {2, 6});
    expect(var(x, 1, 2), {2}, {NAN, NAN});
  });
}

TEST(Reductions, NaNWinsAndTiesGoToTheFirst) {
  const Tensor values = tensor<float>(
      {1, NAN, 9, NAN, 3, 7, 7, 3, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, {3, 4});
  check_ops(values, [](const Tensor& x, Expect& expect) {
    expect(max(x, 1), {3}, {NAN, 7, -INFINITY});
    expect(argmax(x, 1), {3}, {1, 1, 0}, int64);
    expect(x.argmin(1, true), {3, 1}, {1, 0, 0}, int64);
    expect(x.argmax(0), {4}, {1, 0, 0, 0}, int64);
    expect(argmin(x[Slice{1}]), {}, {4}, int64);
    expect(argmax(x[{0, 0}]), {}, {0}, int64);
    expect(argmax(x > 5, 1), {3}, {2, 1, 0}, int64);
  });
}

TEST(Reductions, GiveTheStandardsDtypes) {
  check_ops(tensor<std::int8_t>({100, 100, 1}), [](const Tensor& x, Expect& expect) {
    expect(sum(x), {}, {201}, int64);
    expect(sum(x, 0, int8), {}, {-55}, int8);
    expect(prod(x.astype(uint8)), {}, {10000}, uint64);
    expect(prod(x, {}, float64, true), {1}, {10000}, float64);
    expect(sum(x > 1), {}, {2}, int64);
    expect(mean(x), {}, {67});
    expect(max(x), {}, {100}, int8);
    expect(cumulative_sum(x), {3}, {100, 200, 201}, int64);
  });
}

TEST(Reductions, HalfTypesRoundOnce) {
  check_ops(tensor({2048.F, 1.F, 1.F, 60000.F, 60000.F, 60000.F}, {2, 3}).astype(float16),
            [](const Tensor& x, Expect& expect) {
              expect(sum(x, 1), {2}, {2050, INFINITY}, float16);
              expect(mean(x[1]), {}, {60000}, float16);
              expect(std(x[{ellipsis, 0}]), {}, {28976}, float16);
              expect(cumulative_sum(x[0]), {3}, {2048, 2048, 2050}, float16);
              expect(min(x, 1), {2}, {1, 60000}, float16);
            });
}

TEST(Reductions, OverNothingGiveTheIdentity) {
  check_ops(counting({2, 0}), [](const Tensor& x, Expect& expect) {
    expect(sum(x, 1), {2}, {0, 0});
    expect(prod(x), {}, {1});
    expect(mean(x), {}, {NAN});
    expect(var(x, 1), {2}, {NAN, NAN});
    expect(any(x), {}, {0}, bool_);
    expect(all(x), {}, {1}, bool_);
    expect(argmax(x, 0), {0}, {}, int64);
    expect(cumulative_sum(x, 1, {}, true), {2, 1}, {0, 0});
  });
}

TEST(Reductions, CumulativeSum) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(cumulative_sum(x, -1), {2, 3}, {0, 1, 3, 3, 7, 12});
    expect(cumulative_sum(x, 0, int32, true), {3, 3}, {0, 0, 0, 0, 1, 2, 3, 5, 7}, int32);
  });
}

TEST(Reductions, OneCompilationServesEverySize) {
  check_one_compilation({{3, 5, 4}, {1, 1, 4}, {0, 2, 4}, {2, 0, 4}, {7, 37, 4}},
                        [](const Tensor& x) {
                          return std::vector{sum(x),       mean(x, 1),    var(x, {0, 1}, 1),
                                             argmax(x, 2), any(x > 3, 0), cumulative_sum(x, 1)};
                        });
}

TEST(Reductions, AnAxisThatBecomesEmptyHasNoMaximum) {
  const auto f = trace([](const Tensor& x) { return argmax(x); }, {.symbolic_axes = {{0, 0, "n"}}});
  EXPECT_EQ(f(counting({5})).item<int>(), 4);
  EXPECT_EQ(error_of([&] { f(counting({0})); }),
            "argmax: axis 0 of shape [n=0] is empty (at " + line(-3) + ")");
  EXPECT_EQ(f(counting({1})).item<int>(), 0);
  EXPECT_EQ(f.report().compilations, 1);

  EXPECT_EQ(max(counting({5})).item<int>(), 4);
  EXPECT_THAT(error_of([] { max(counting({0})); }), FailsHere("max: axis 0 of shape [0] is empty"));
}

}  // namespace
}  // namespace jit::test
