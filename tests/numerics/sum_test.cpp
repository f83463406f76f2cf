#include <cmath>

#include "numerics/checker.h"
#include "numerics/examples.h"
#include "numerics/reference/reduction.h"
#include "numerics/samples.h"
#include "support/support.h"

// Sums are blocked on every axis, in at least f32, and repeatable.

namespace jit::test {
namespace {

TEST(Sums, Examples) {
  expect_answers({
      {FORMULA(sum(x, 1)), f32({kInf, -kInf, kInf, 1, -0.0, -0.0}, {3, 2}), kNone,
       f32({kNan, kInf, 0})},
      {FORMULA(sum(x, 1)), f32({-0.0, 5}, {2, 1}), kNone, f32({0, 5})},
      {FORMULA(prod(x, 1)), f32({0, kInf, -3, 0}, {2, 2}), kNone, f32({kNan, -0.0})},
      {FORMULA(sum(x)), i8({127, 127, 127}), kNone, i64({381}, {})},
      {FORMULA(sum(x)), u64({0x1p63, 0x1p63, 1}), kNone, u64({1}, {})},
      {FORMULA(sum(x, {}, int8)), i32({127, 257}), kNone, i8({-128}, {})},
      {FORMULA(cumulative_sum(x)), f32({1, kInf, -kInf, 1}), kNone, f32({1, kInf, kNan, kNan})},
  });
}

TEST(Sums, OfNoElements) {
  const Array none = f32({}, {2, 0});
  expect_answers({
      {FORMULA(sum(x, 1)), none, kNone, f32({0, 0})},
      {FORMULA(sum(x, 0)), none, kNone, f32({})},
      {FORMULA(prod(x, 1)), none, kNone, f32({1, 1})},
      {FORMULA(mean(x, 1)), none, kNone, f32({kNan, kNan})},
      {FORMULA(var(x, 1, 1)), none, kNone, f32({kNan, kNan})},
      {FORMULA(any(x, 1)), none, kNone, b8({0, 0})},
      {FORMULA(all(x, 1)), none, kNone, b8({1, 1})},
      {FORMULA(sum(pad(x, {{0, 0}, {1, 1}}, 3), 1)), none, kNone, f32({6, 6})},
      {FORMULA(cumulative_sum(x, 1, {}, true)), none, kNone, f32({0, 0}, {2, 1})},
  });
}

TEST(Sums, OfHalfTypesAccumulateInF32) {
  expect_answers({
      {FORMULA(sum(x)), f16({2048, 1, 1, 60000, 60000, -60000, -60000}), kNone, f16({2050}, {})},
      {FORMULA(mean(x)), f16({60000, 60000}), kNone, f16({60000}, {})},
      {FORMULA(prod(x)), f16({1024, 1024, 0x1p-10, 0x1p-10}), kNone, f16({1}, {})},
      {FORMULA(jit::std(x)), f16({-1000, 1000}), kNone, f16({1000}, {})},
      {FORMULA(cumulative_sum(x)), bf16({256, 1, 1, 1, 1}), kNone, bf16({256, 256, 258, 260, 260})},
      {FORMULA(scatter_add(x, y, 1)), bf16({256}), i32({0, 0, 0, 0}), bf16({260})},
  });
}

/// With strides of 0, so that it takes no memory.
Tensor repeated(float value, const Ints& shape) {
  const Tensor one = tensor({value}).wait();
  return from_blob(one.data(), float32, shape, Ints(shape.size()), one.device(), [one](void*) {});
}

/// One running f32 sum would stop at 2^24.
TEST(Sums, OfTwentyMillionOnesAreExactOnEveryAxis) {
  const std::int64_t n = simulated() && !exhaustive() ? 20'000 : 20'000'000;
  const Real all = n;
  const Tensor line = ones({n});
  const auto check = [&](const Ints& shape, const Ints& strides, const AxisList& axes) {
    const Tensor x = from_blob(line.data(), float32, shape, strides, line.device());
    EXPECT_THAT(download(sum(x, axes)).values, testing::Each(all)) << type_of({float32, shape});
    EXPECT_THAT(download(trace([&](Tensor t) { return sum(t, axes); })(x)).values,
                testing::Each(all));
  };
  check({n}, {1}, {0});
  check({n, 2}, {1, 0}, {0});
  check({n / 4, 2, 4}, {4, 0, 1}, {0, 2});
  if (simulated()) return;
  EXPECT_THAT(download(sum(ones({n, 3}), 0)).values, testing::Each(all));
  EXPECT_EQ(download(matmul(line, line)).values, Reals{all});
  EXPECT_EQ(download(mean(line)).values, Reals{1});
  EXPECT_EQ(download(cumulative_sum(line)[-1]).values, Reals{all});
}

/// Equal terms round the same way each time, so the error of one running sum grows with the count:
/// of 2^16 tenths it is 6,000 ulp. Blocks of b terms keep it below about b / 4 ulp.
TEST(Sums, AreBlocked) {
  const std::int64_t n = simulated() ? 1 << 16 : 1 << 22;
  const Real truth = n * Real{0.1F};
  const auto expect_close = [&](const Tensor& sums, const char* how) {
    for (const Real value : download(sums).values) {
      EXPECT_LE(std::abs(value - truth) / ulp(truth, float32), 256) << how;
    }
  };
  expect_close(sum(repeated(0.1F, {n})), "all");
  expect_close(sum(full({2, n}, 0.1F), 1), "rows");
  expect_close(sum(full({n, 2}, 0.1F), 0), "columns");
  expect_close(sum(full({n / 2, 2, 2}, 0.1F), {0, 2}), "both sides");
  expect_close(
      trace([](Tensor x) { return (x * 0 + sum(x, 1, true))[{Slice{}, 0}]; })(full({2, n}, 0.1F)),
      "broadcast back");
}

TEST(Sums, VarianceIsCentred) {
  // The mean of squares less the square of the mean loses all of these.
  const Array x =
      tabulate(float32, {2, 64}, [](const Ints& at) { return 1e5 + (at[0] + at[1]) % 2 * 2; });
  const Arrays results = run(
      [](const Tensors& t) {
        return Tensors{var(t[0], 1), var(t[0], 0), jit::std(t[0]),
                       abs(nn::layer_norm(t[0], {}, {}, 0))};
      },
      {x});
  for (const Array& result : results) {
    const Array one = broadcast(scalar_of(float32, 1), result.shape);
    EXPECT_TRUE(agrees(result, {one, Reals(one.values.size(), 4 * ulp(1, float32))}));
  }
}

TEST(Sums, HaveTheSameBitsInEveryRunAndForAnyNumberOfThreads) {
  const auto function = trace([](Tensor tall, Tensor wide) {
    return Tensors{
        sum(tall),          sum(tall, 0),
        var(wide, 1),       cumulative_sum(wide, 1),
        matmul(wide, tall), scatter_add(tall[Slice{0, 3}], arange(tall.shape()[0]) % 3, tall, 0)};
  });
  Random random(1);
  for (const std::int64_t n : simulated() ? Ints{2003} : Ints{100'003, 50'021}) {
    const Tensor tall = upload(random_array(random, float32, {n, 5}, moderate_value));
    const Tensor wide = upload(random_array(random, float32, {3, n}, moderate_value));
    std::vector<std::vector<float>> first;
    for (const int threads : on_cuda() ? std::vector{1, 1} : std::vector{1, 2, 3, 7, 2}) {
      configure({.threads = threads});
      const Tensors results = function(tall, wide);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (first.size() == i) first.push_back(floats(results[i]));
        EXPECT_TRUE(floats(results[i]) == first[i]) << "result " << i << ", threads " << threads;
      }
    }
  }
}

TEST(Sums, OfQuotientsIgnoreIdleLanes) {
  for (const DType dtype : {float32, float64}) {
    for (const std::int64_t n : {3, 6, 7, 9, 12, 15}) {
      const auto f = trace([](const Tensor& a, const Tensor& b) { return sum(a / b, 1); });
      const Tensor sums = f(ones({2, n}, dtype), ones({n}, dtype)).astype(float64);
      EXPECT_EQ(sums.to_vector<double>(), std::vector<double>(2, n)) << n;
    }
  }
}

TEST(Sums, MissNoElementAtAnyLength) {
  const auto pair = [](bool is_running, int axis) {
    return Pair{
        (is_running ? "cumulative_sum on " : "sum on ") + std::to_string(axis),
        [=](const Tensors& x) { return is_running ? cumulative_sum(x[0], axis) : sum(x[0], axis); },
        [=](const Arrays& x) {
          return is_running ? accumulated(x[0], axis) : reduced("sum", x[0], {axis});
        }};
  };
  Random random(1);
  std::vector<Arrays> calls;
  for (const std::int64_t edge : {2, 8, 16, 32, 64, 128, 256, 1024, 4096}) {
    for (std::int64_t n = edge - 2; n <= edge + 1; n += simulated() && edge > 64 ? 3 : 1) {
      calls.push_back({random_array(random, float32, {3, n})});
      calls.push_back({random_array(random, float32, {n, 2})});
    }
  }
  expect_agreement({pair(false, 0), pair(false, 1), pair(true, 0), pair(true, 1)}, calls);
}

}  // namespace
}  // namespace jit::test
