#include <algorithm>

#include "support/support.h"

namespace jit::test {
namespace {

using Bound = std::optional<int>;

/// Python's rule, spelled the long way.
std::vector<float> python_slice(int length, Bound start, Bound stop, int step) {
  const auto place = [&](Bound bound, int open) {
    if (!bound) return open;
    return std::clamp(*bound < 0 ? *bound + length : *bound, step > 0 ? 0 : -1,
                      step > 0 ? length : length - 1);
  };
  std::vector<float> picked;
  const int end = place(stop, step > 0 ? length : -1);
  for (int i = place(start, step > 0 ? 0 : length - 1); step > 0 ? i < end : i > end; i += step)
    picked.push_back(i);
  return picked;
}

TEST(Indexing, SlicesAsPythonDoesAtEveryLength) {
  const std::vector<Bound> bounds{{}, 0, 2, 9, -1, -3};
  std::vector<std::tuple<Bound, Bound, int>> cases;
  for (const int step : {1, 3, -1, -2}) {
    for (const Bound start : bounds) {
      for (const Bound stop : bounds) cases.emplace_back(start, stop, step);
    }
  }
  const auto slice_all = [&](Tensor x) {
    std::vector<Tensor> slices;
    slices.reserve(cases.size());
    for (const auto& [start, stop, step] : cases) slices.push_back(x[Slice{start, stop, step}]);
    return slices;
  };
  const auto symbolic = trace(slice_all, {.symbolic_axes = {{0, 0, "n"}}});
  for (const int length : {5, 0, 1, 2, 3, 12}) {
    for (const auto& slices : {slice_all(counting({length})), symbolic(counting({length}))}) {
      for (std::size_t i = 0; i < cases.size(); ++i) {
        const auto [start, stop, step] = cases[i];
        ASSERT_EQ(floats(slices[i]), python_slice(length, start, stop, step))
            << length << " " << testing::PrintToString(cases[i]);
      }
    }
  }
  EXPECT_EQ(symbolic.report().compilations, 1);
}

TEST(Indexing, MixesPositionsNewAxesAndAnEllipsis) {
  const auto pick = [](Tensor x) { return x[{-1, newaxis, ellipsis, Slice{1, INT64_MAX, 2}}]; };
  for (const Tensor& y : {pick(counting({2, 2, 4})), trace(pick)(counting({2, 2, 4}))}) {
    EXPECT_EQ(y.shape(), (Shape{1, 2, 2}));
    EXPECT_THAT(floats(y), ElementsAre(9, 11, 13, 15));
  }
}

TEST(Indexing, OutsideATraceItSharesMemory) {
  const Tensor x = counting({3, 4});
  EXPECT_EQ(x[1].data(), static_cast<float*>(x.data()) + 4);
  EXPECT_THAT((x[{Slice{{}, {}, -1}, 0}].strides()), ElementsAre(-4));
}

TEST(Indexing, StridedArgumentsShareOneCompilation) {
  const auto f = trace([](Tensor x) { return x + 1; });
  const Tensor x = counting({40});
  EXPECT_THAT(floats(f(x[Slice{0, 4, 2}])), ElementsAre(1, 3));
  EXPECT_THAT(floats(f(x[Slice{9, 0, -5}])), ElementsAre(10, 5));
  EXPECT_THAT(floats(f(broadcast_to(x[7], {2}))), ElementsAre(8, 8));
  EXPECT_EQ(f.report().compilations, 1);
}

TEST(Indexing, APositionOnASymbolicAxisIsGuarded) {
  const auto f = trace([](Tensor x) { return x[2]; }, {.symbolic_axes = {{0, 0, "n"}}});
  EXPECT_EQ(f(counting({5})).item<int>(), 2);
  EXPECT_THAT(error_of([&] { f(counting({2})); }), HasSubstr("index 2 is out of range"));
}

TEST(Indexing, RefusesBadIndices) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT(error_of([&] { x[{0, 3}]; }), FailsHere("axis 1, of size 3"));
  EXPECT_THAT(error_of([&] { x[-3]; }), FailsHere("index -3 is out of range"));
  EXPECT_THAT(error_of([&] { x[{0, 0, 0}]; }), FailsHere("3 indices for shape"));
  EXPECT_THAT(error_of([&] { x[{ellipsis, ellipsis}]; }), FailsHere("one ellipsis"));
  EXPECT_THAT(error_of([&] { x[Slice{0, 1, 0}]; }), FailsHere("step cannot be 0"));
}

TEST(Indexing, AHugeStepOverflowsNothing) {
  const auto f = trace([](Tensor x) { return x[Slice{{}, {}, INT64_MAX}]; });
  for (const int rows : {3, 4}) EXPECT_EQ(floats(f(counting({rows, 16}))), floats(counting({16})));
}

}  // namespace
}  // namespace jit::test
