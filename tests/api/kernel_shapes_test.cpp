// Sizes that reach each form of kernel: packs and single elements, whole and ragged tiles, and rows
// for a few threads, a warp, a block, and more than registers hold. Each runs static and symbolic.
// The data are small integers, so that sums are exact in any order.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "support/support.h"

namespace jit::test {
namespace {

using Sizes = std::vector<std::int64_t>;
using Values = std::vector<double>;

std::int64_t product(const Sizes& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

/// Scrambled integers from `least` up to, but not including, `end`.
Values scrambled(std::int64_t count, int least = -8, int end = 9) {
  Values values(count);
  std::uint32_t state = count;
  for (double& value : values) {
    state = state * 1664525 + 1013904223;
    value = least + static_cast<int>((state >> 8) % (end - least));
  }
  return values;
}

Tensor upload(const Values& values, const Sizes& sizes, DType dtype = float32) {
  return tensor(values, Shape(sizes)).astype(dtype);
}

void expect_values(const Tensor& actual, const Values& expected, double tolerance = 0) {
  const Values values = actual.to_vector<double>();
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(expected[i])) {
      ASSERT_TRUE(std::isnan(values[i])) << "at " << i;
    } else if (values[i] != expected[i]) {
      ASSERT_NEAR(values[i], expected[i], tolerance * std::abs(expected[i])) << "at " << i;
    }
  }
}

/// Calls `check(f, sizes)` with `body` traced for each of the sizes, and traced once with all axes
/// of its first argument symbolic.
template <class Body, class Check>
void for_sizes(const std::vector<Sizes>& all, Body body, Check check) {
  Options options;
  for (int axis = 0; axis < std::ssize(all[0]); ++axis) options.symbolic_axes.push_back({0, axis});
  const auto symbolic = trace(body, options);
  for (const Sizes& sizes : all) {
    SCOPED_TRACE(fmt::format("{}", fmt::join(sizes, " x ")));
    check(trace(body), sizes);
    SCOPED_TRACE("symbolic");
    check(symbolic, sizes);
  }
}

/// Applies `change` to each line of `x` along the axis. It may give another length, the same for
/// all.
Values along(const Values& x, const Sizes& sizes, int axis,
             const std::function<Values(Values)>& change) {
  const std::int64_t before = product({sizes.begin(), sizes.begin() + axis});
  const std::int64_t after = product({sizes.begin() + axis + 1, sizes.end()});
  Values result;
  for (std::int64_t outer = 0; outer < before; ++outer) {
    for (std::int64_t inner = 0; inner < after; ++inner) {
      Values line(sizes[axis]);
      for (std::int64_t i = 0; i < sizes[axis]; ++i)
        line[i] = x[(outer * sizes[axis] + i) * after + inner];
      line = change(std::move(line));
      const std::int64_t length = std::ssize(line);
      result.resize(before * length * after);
      for (std::int64_t i = 0; i < length; ++i)
        result[(outer * length + i) * after + inner] = line[i];
    }
  }
  return result;
}

Values sum_of(const Values& line) { return {std::reduce(line.begin(), line.end())}; }

Values prefix_sums_of(Values line) {
  std::partial_sum(line.begin(), line.end(), line.begin());
  return line;
}

Values softmax_of(Values line) {
  for (double& value : line) value = std::exp(value);
  const double sum = sum_of(line)[0];
  for (double& value : line) value /= sum;
  return line;
}

/// `body` does on the device what `change` does to each line.
template <class Body>
void expect_along(int axis, const std::vector<Sizes>& all, Body body,
                  const std::function<Values(Values)>& change, double tolerance = 0,
                  DType dtype = float32) {
  for_sizes(all, body, [&](const auto& f, const Sizes& sizes) {
    const Values x = scrambled(product(sizes));
    expect_values(f(upload(x, sizes, dtype)), along(x, sizes, axis, change), tolerance);
  });
}

TEST(KernelShapes, SoftmaxOfRows) {
  expect_along(
      1, {{67, 3}, {33, 10}, {9, 128}, {3, 1021}, {4, 1024}, {2, 9000}, {2, 20004}},
      [](Tensor x) { return nn::softmax(x); }, softmax_of, 2e-6);
}

TEST(KernelShapes, SoftmaxOfColumns) {
  expect_along(
      1, {{3, 5, 70}, {1, 200, 33}, {2, 2100, 3}}, [](Tensor x) { return nn::softmax(x, 1); },
      softmax_of, 2e-6);
}

TEST(KernelShapes, SumsOfRows) {
  expect_along(
      1, {{5, 0}, {300, 2}, {7, 70}, {130, 520}, {3, 20001}}, [](Tensor x) { return x.sum(1); },
      sum_of);
}

TEST(KernelShapes, SumsOfColumns) {
  expect_along(
      1, {{2, 0, 40}, {1, 3, 4100}, {3, 77, 50}, {1, 5000, 3}}, [](Tensor x) { return x.sum(1); },
      sum_of);
}

TEST(KernelShapes, SumsOverAxesThatAreApart) {
  for_sizes(
      {{6, 5, 8}, {40, 3, 131}}, [](Tensor x) { return x.sum({0, 2}); },
      [](const auto& f, const Sizes& sizes) {
        const Values x = scrambled(product(sizes));
        const Values rows = along(x, sizes, 2, sum_of);
        expect_values(f(upload(x, sizes)), along(rows, {sizes[0], sizes[1]}, 0, sum_of));
      });
}

TEST(KernelShapes, RowsThatAreNotAligned) {
  const Values x = scrambled(6 * 256 + 1);
  const Tensor aligned = upload(Values(x.begin() + 1, x.end()), {6, 256});
  const Tensor shifted = upload(x, {std::ssize(x)})[Slice{1}].reshape({6, 256});
  const auto f = trace([](Tensor t) { return nn::softmax(t); });
  expect_values(f(shifted), along({x.begin() + 1, x.end()}, {6, 256}, 1, softmax_of), 2e-6);
  EXPECT_EQ(floats(f(shifted)), floats(f(aligned)));
}

TEST(KernelShapes, ResultsForEachRowAndEachElement) {
  const auto body = [](Tensor x) {
    const Tensor top = x.max(1, true);
    return std::vector{x - top, (x - top).sum(1)};
  };
  const auto lowered = [](Values line) {
    const double top = std::ranges::max(line);
    for (double& value : line) value -= top;
    return line;
  };
  for_sizes({{11, 24}, {3, 5000}}, body, [&](const auto& f, const Sizes& sizes) {
    const Values x = scrambled(product(sizes));
    const Values expected = along(x, sizes, 1, lowered);
    const std::vector<Tensor> results = f(upload(x, sizes));
    expect_values(results[0], expected);
    expect_values(results[1], along(expected, sizes, 1, sum_of));
  });
}

TEST(KernelShapes, ExtremaOfEveryWidth) {
  const Sizes sizes{3, 2000};
  for (const DType dtype : {bool_, int8, uint16, int32, int64, float16, float64}) {
    SCOPED_TRACE(to_string(dtype));
    const bool is_bool = dtype == bool_;
    Values x = is_bool ? Values(product(sizes)) : scrambled(product(sizes), 1, 100);
    x[1999] = x[2000 + 1024] = is_bool ? 1 : 120;
    const auto ends =
        trace([](Tensor t) { return std::vector{t.max(1), t.min(1)}; })(upload(x, sizes, dtype));
    expect_values(ends[0],
                  along(x, sizes, 1, [](const Values& v) { return Values{std::ranges::max(v)}; }));
    expect_values(ends[1],
                  along(x, sizes, 1, [](const Values& v) { return Values{std::ranges::min(v)}; }));
  }
}

TEST(KernelShapes, NaNWinsFromAnyPlace) {
  constexpr int size = 300;
  Values x = scrambled(size * size);
  for (int i = 0; i < size; ++i) x[i * size + i] = NAN;
  const auto f = trace([](Tensor t) { return std::vector{t.max(0), t.min(1)}; });
  for (const Tensor& result : f(upload(x, {size, size}))) expect_values(result, Values(size, NAN));
}

TEST(KernelShapes, LongSumsDoNotDrift) {
  // In sequence in f32, these are 0.1% off.
  constexpr int length = 200'000;
  const Tensor x = full({2, length}, 0.1F);
  const Values tenths(2 * length, 0.1F);
  expect_values(x.sum(1), along(tenths, {2, length}, 1, sum_of), 1e-6);
  expect_values(cumulative_sum(x, 1), along(tenths, {2, length}, 1, prefix_sums_of), 1e-6);
}

TEST(KernelShapes, OnesSumPastWhatF32CountsInARowThatIsNotSplit) {
  const auto f = trace([](Tensor x) { return x.sum(1); }, {.symbolic_axes = {{0, 0}, {0, 1}}});
  expect_values(f(broadcast_to(ones({1, 1}), {1, 20'000'000})), {2e7});
  EXPECT_EQ(f.report().steps.launches, 1);
}

TEST(KernelShapes, PrefixSumsOfRows) {
  const auto body = [](Tensor x) { return cumulative_sum(x, 1); };
  expect_along(1, {{70, 3}, {5, 200}, {3, 4099}}, body, prefix_sums_of);
  expect_along(1, {{3, 1000}}, body, prefix_sums_of, 0, int8);
}

TEST(KernelShapes, PrefixSumsOfColumns) {
  expect_along(
      1, {{2, 5, 70}, {1, 700, 19}}, [](Tensor x) { return cumulative_sum(x, 1); }, prefix_sums_of);
}

TEST(KernelShapes, Transposes) {
  const auto body = [](Tensor x) { return matrix_transpose(x) * 2; };
  for_sizes({{1, 64, 128}, {3, 33, 70}, {2, 3, 700}, {2, 700, 3}, {5, 4, 3}}, body,
            [](const auto& f, const Sizes& sizes) {
              const Values x = scrambled(product(sizes), 0, 1000);
              Values expected;
              for (std::int64_t first = 0; first < std::ssize(x); first += sizes[1] * sizes[2]) {
                for (std::int64_t i = 0; i < sizes[1] * sizes[2]; ++i)
                  expected.push_back(2 * x[first + i % sizes[1] * sizes[2] + i / sizes[1]]);
              }
              expect_values(f(upload(x, sizes)), expected);
            });
}

TEST(KernelShapes, PadsAndConcatenations) {
  const auto framed = [](Values line) {
    line.insert(line.begin(), 3, 7);
    line.push_back(7);
    return line;
  };
  const auto mirrored = [](const Values& line) {
    Values both = line;
    for (const double value : line) both.push_back(-value);
    return both;
  };
  const std::vector<Sizes> sizes{{5, 12}, {6, 7}};
  expect_along(1, sizes, [](Tensor x) { return pad(x, {{0, 0}, {3, 1}}, 7); }, framed);
  expect_along(0, sizes, [](Tensor x) { return concat({x, -x}, 0); }, mirrored);
  expect_along(1, {{500, 263}}, [](Tensor x) { return concat({x, -x}, 1); }, mirrored);
}

TEST(KernelShapes, Embeddings) {
  for_sizes(
      {{50, 64}, {50, 7}}, [](Tensor table, Tensor ids) { return take(table, ids, 0); },
      [](const auto& f, const Sizes& sizes) {
        const Values table = scrambled(product(sizes), 0, 1000);
        const Values ids = scrambled(90, -50, 50);
        const auto look_up = [&](const Values& column) {
          Values picked = ids;
          for (double& id : picked) id = column[static_cast<int>(id + 50) % 50];
          return picked;
        };
        expect_values(f(upload(table, sizes), upload(ids, {90}, int64)),
                      along(table, sizes, 0, look_up));
      });
}

/// Scatters along axis 0 into 23 places. `is_shared` gives all columns the same indices.
void expect_scatters(const std::vector<Sizes>& all, bool is_shared) {
  constexpr int places = 23;
  const auto body = [](Tensor updates, Tensor at, Tensor base) {
    return std::vector{scatter(base, at, updates, 0), scatter_add(base, at, updates, 0)};
  };
  for_sizes(all, body, [&](const auto& f, const Sizes& sizes) {
    const std::int64_t width = sizes[1];
    const Sizes index_sizes = is_shared ? Sizes{sizes[0]} : sizes;
    const Values at = scrambled(product(index_sizes), 0, places);
    // Fractions, whose sum in f32 shows the order that they were added in.
    Values updates = scrambled(product(sizes), 1, 1000);
    for (double& update : updates) update = static_cast<float>(1 / update);
    const Values base = scrambled(places * width);
    Values put = base;
    Values added = base;
    for (std::int64_t i = 0; i < std::ssize(updates); ++i) {
      const auto place =
          static_cast<std::int64_t>(at[is_shared ? i / width : i]) * width + i % width;
      put[place] = updates[i];
      added[place] = static_cast<float>(added[place]) + static_cast<float>(updates[i]);
    }
    const std::vector<Tensor> results =
        f(upload(updates, sizes), upload(at, index_sizes, int64), upload(base, {places, width}));
    expect_values(results[0], put);
    expect_values(results[1], added);
  });
}

TEST(KernelShapes, ScattersOfWholeRowsKeepTheirOrder) {
  expect_scatters({{5, 40}, {150, 70}, {200, 1}}, true);
}

TEST(KernelShapes, ScattersOfElementsKeepTheirOrder) {
  expect_scatters({{5, 40}, {150, 3}}, false);
}

}  // namespace
}  // namespace jit::test
