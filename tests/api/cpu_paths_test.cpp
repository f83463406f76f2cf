// Sizes that reach each path of the CPU's emitters: whole and partial vectors, blocks, bands and
// tiles. The values must be right on every target.

#include <algorithm>
#include <cmath>

#include "support/support.h"

namespace jit::test {
namespace {

struct Extents {
  int rows;
  int columns;
};

/// Small integers with no short period, so that sums of them are exact.
double entry(int row, int column) { return (row * 131 + column * 31 + column / 7) % 23 - 11; }

Tensor matrix(Extents size, DType dtype = float32,
              const std::function<double(int, int)>& at = entry) {
  std::vector<double> values;
  values.reserve(size.rows * size.columns);
  for (int row = 0; row < size.rows; ++row) {
    for (int column = 0; column < size.columns; ++column) values.push_back(at(row, column));
  }
  return tensor(values, {size.rows, size.columns}).astype(dtype);
}

/// With no tolerance, the sign of a zero counts.
void expect_entries(const Tensor& result, Extents size, const std::function<double(int, int)>& at,
                    double tolerance = 0) {
  const std::vector<double> values = result.to_vector<double>();
  ASSERT_EQ(std::ssize(values), size.rows * size.columns);
  for (int i = 0; const double value : values) {
    const double wanted = at(i / size.columns, i % size.columns);
    const bool is_same = std::isnan(wanted)
                             ? std::isnan(value)
                             : value == wanted && std::signbit(value) == std::signbit(wanted);
    ASSERT_TRUE(is_same || std::abs(value - wanted) < tolerance * std::abs(wanted))
        << value << " for " << wanted << " at " << i << " of " << size.rows << " x "
        << size.columns;
    ++i;
  }
}

double sum_of(int count, const std::function<double(int)>& term) {
  double total = 0;
  for (int i = 0; i < count; ++i) total += term(i);
  return total;
}

/// Checks `fn` of a matrix at each size: with symbolic sizes, and on the CPU with static ones too.
template <class Fn, class Check>
void at_sizes(const std::vector<Extents>& sizes, Fn fn, Check check, DType dtype = float32) {
  const auto symbolic = trace(fn, {.symbolic_axes = {{0, 0, "rows"}, {0, 1, "columns"}}});
  for (const Extents size : sizes) {
    const Tensor x = matrix(size, dtype);
    check(symbolic(x), size);
    if (!on_cuda()) check(trace(fn)(x), size);
  }
}

/// Rows that are part of a vector, whole vectors, several blocks, and too long for the stack.
const std::vector<Extents> kRows{{5, 1}, {4, 3}, {3, 10}, {3, 64}, {2, 101}, {2, 4099}, {1, 16411}};
/// Bands that are part of a vector, several vectors, and several bands.
const std::vector<Extents> kColumns{{1, 5}, {131, 3}, {9, 64}, {17, 101}, {3, 1301}};

TEST(CpuPaths, RowSums) {
  std::vector<Extents> sizes = kRows;
  sizes.push_back({3, 0});
  at_sizes(
      sizes, [](Tensor x) { return std::pair(x.sum(1), (x * x).sum(1) + 1); },
      [](const auto& sums, Extents size) {
        expect_entries(sums.first, {size.rows, 1}, [&](int row, int) {
          return sum_of(size.columns, [&](int i) { return entry(row, i); });
        });
        expect_entries(sums.second, {size.rows, 1}, [&](int row, int) {
          return 1 + sum_of(size.columns, [&](int i) { return std::pow(entry(row, i), 2); });
        });
      });
}

TEST(CpuPaths, ColumnSums) {
  std::vector<Extents> sizes = kColumns;
  sizes.push_back({0, 3});
  at_sizes(
      sizes, [](Tensor x) { return x.sum(0); },
      [](const Tensor& sums, Extents size) {
        expect_entries(sums, {1, size.columns}, [&](int, int column) {
          return sum_of(size.rows, [&](int i) { return entry(i, column); });
        });
      });
}

TEST(CpuPaths, SoftmaxAlongEachAxis) {
  for (const int axis : {0, 1}) {
    at_sizes(
        axis == 0 ? kColumns : kRows, [=](Tensor x) { return nn::softmax(x * 0.125, axis); },
        [&](const Tensor& y, Extents size) {
          const auto weight = [](int row, int column) { return std::exp(entry(row, column) / 8); };
          std::vector<double> totals(axis == 0 ? size.columns : size.rows);
          for (int row = 0; row < size.rows; ++row) {
            for (int i = 0; i < size.columns; ++i) totals[axis == 0 ? i : row] += weight(row, i);
          }
          const auto share = [&](int row, int i) {
            return weight(row, i) / totals[axis == 0 ? i : row];
          };
          expect_entries(y, size, share, 3e-6);
        });
  }
}

TEST(CpuPaths, SeveralInnerAndOuterLoops) {
  for (const int length : {3, 37}) {
    // The axes are [2, 70, 3, length], and every other one is reduced.
    const Tensor x = matrix({420, length}).reshape({2, 70, 3, length});
    const auto [rows, columns] =
        trace([](Tensor t) { return std::pair(t - t.sum({1, 3}, true), t.sum({0, 2})); })(x);
    std::array<double, 6> totals{};
    for (int line = 0; line < 420; ++line)
      totals.at(line / 210 * 3 + line % 3) += sum_of(length, [&](int i) { return entry(line, i); });
    expect_entries(rows, {420, length}, [&](int line, int i) {
      return entry(line, i) - totals.at(line / 210 * 3 + line % 3);
    });
    expect_entries(columns, {70, length}, [&](int row, int column) {
      return sum_of(6, [&](int i) { return entry(i / 3 * 210 + row * 3 + i % 3, column); });
    });
  }
}

TEST(CpuPaths, NanWinsAnExtremeAndZerosAreOrdered) {
  // Row i has its odd element at i.
  constexpr int side = 37;
  const auto extremes =
      trace([](Tensor x) { return std::array{x.max(1), x.max(0), x.min(1), x.min(0)}; });
  for (const DType dtype : {float32, float64}) {
    for (const auto& [odd, rest, highest, lowest] :
         std::vector<std::array<double, 4>>{{NAN, 1, NAN, NAN},
                                            {-NAN, -INFINITY, NAN, NAN},
                                            {0.0, -0.0, 0.0, -0.0},
                                            {-0.0, 0.0, 0.0, -0.0},
                                            {-3, -INFINITY, -3, -INFINITY},
                                            {2, 5, 5, 2}}) {
      const auto results = extremes(
          matrix({side, side}, dtype, [&](int row, int i) { return i == row ? odd : rest; }));
      for (int i = 0; i < 4; ++i)
        expect_entries(results.at(i), {1, side},
                       [&](int, int) { return i < 2 ? highest : lowest; });
    }
  }
}

TEST(CpuPaths, IntegersAndBoolsReduce) {
  for (const DType dtype : {int8, int32, int64}) {
    at_sizes(
        {{3, 3}, {3, 131}},
        [](Tensor x) { return std::array{(x - 20).max(1), (x == 11).any(1), (x != 11).all(1)}; },
        [](const auto& results, Extents size) {
          const auto highest = [&](int row, int) {
            double most = -11;
            for (int i = 0; i < size.columns; ++i) most = std::max(most, entry(row, i));
            return most;
          };
          expect_entries(results[0] + 20, {size.rows, 1}, highest);
          expect_entries(results[1], {size.rows, 1},
                         [&](int i, int) { return highest(i, 0) == 11; });
          expect_entries(results[2], {size.rows, 1},
                         [&](int i, int) { return highest(i, 0) != 11; });
        },
        dtype);
  }
}

TEST(CpuPaths, DividingByARowsSumIsRightAtTheEdgesOfTheRange) {
  const std::vector<double> divisors{0.0, INFINITY, NAN, 0x1.8p127, -0x1.8p-140, 0x1p-149, 3};
  const std::vector<double> dividends{0.0, 0x1p-145, -0x1.8p-30, 5, 0x1.8p127, INFINITY};
  const Extents size{static_cast<int>(divisors.size()), 40};
  const auto dividend = [&](int, int i) { return dividends[i % dividends.size()]; };
  const Tensor y = trace([](Tensor x, Tensor terms) { return x / terms.sum(1, true); })(
      matrix(size, float32, dividend),
      matrix(size, float32, [&](int row, int i) { return i == 0 ? divisors[row] : 0; }));
  const auto quotient = [&](int row, int i) {
    return static_cast<float>(dividend(row, i) / divisors[row]);
  };
  expect_entries(y, size, quotient, 3e-7);
}

TEST(CpuPaths, LongSumsDoNotStall) {
  // From 2^24 on, adding 1 to an f32 changes nothing. A sum that is broadcast over a symbolic
  // length is not split into stages.
  const int length = simulated() ? 5000 : 100'000;
  for (const int axis : {0, 1}) {
    const auto f =
        trace([=](Tensor x) { return std::pair(x.sum(axis, true) - x, cumulative_sum(x, axis)); },
              {.symbolic_axes = {{0, axis, "length"}}});
    const auto at = [&](int row, int column) {
      return (axis == 0 ? row : column) == 0 ? 0x1p24 : 1;
    };
    const auto [others, running] =
        f(matrix(axis == 0 ? Extents{length, 2} : Extents{2, length}, float32, at));
    EXPECT_NEAR(floats(others).front(), length - 1, 128);
    EXPECT_NEAR(floats(running).back(), 0x1p24 + length - 1, 128);
  }
}

TEST(CpuPaths, PrefixSumsAlongEachAxis) {
  at_sizes(
      kColumns, [](Tensor x) { return std::pair(cumulative_sum(x, 0), cumulative_sum(x, 1)); },
      [](const auto& sums, Extents size) {
        expect_entries(sums.first, size, [](int row, int column) {
          return sum_of(row + 1, [&](int i) { return entry(i, column); });
        });
        double so_far = 0;
        expect_entries(sums.second, size, [&](int row, int column) {
          return so_far = (column == 0 ? 0 : so_far) + entry(row, column);
        });
      });
}

TEST(CpuPaths, Transposes) {
  for (const DType dtype : {int8, float16, float32, float64}) {
    at_sizes(
        {{3, 9}, {64, 128}, {67, 131}}, [](Tensor x) { return matrix_transpose(x) + 20; },
        [](const Tensor& y, Extents size) {
          expect_entries(y, {size.columns, size.rows},
                         [](int row, int column) { return entry(column, row) + 20; });
        },
        dtype);
  }
  const Tensor reversed = trace([](Tensor x) { return permute_dims(x, {0, 3, 2, 1}) + 20; })(
      matrix({2 * 9 * 3, 70}).reshape({2, 9, 3, 70}));
  expect_entries(reversed, {2 * 70, 27}, [](int row, int i) {
    return entry(row / 70 * 27 + i % 9 * 3 + i / 9, row % 70) + 20;
  });
}

TEST(CpuPaths, PadsConcatenationsAndSteps) {
  for (const DType dtype : {int8, float32}) {
    at_sizes(
        {{2, 3}, {3, 150}},
        [](Tensor x) {
          return std::array{pad(x, {{1, 2}, {5, 70}}, 7), concat({x, flip(x, 1)}, 1),
                            x[{Slice{}, Slice{{}, {}, 2}}] + 20};
        },
        [](const auto& results, Extents size) {
          const auto [rows, columns] = size;
          expect_entries(results[0], {rows + 3, columns + 75}, [&](int row, int i) {
            return row >= 1 && row <= rows && i >= 5 && i < columns + 5 ? entry(row - 1, i - 5) : 7;
          });
          expect_entries(results[1], {rows, 2 * columns}, [&](int row, int i) {
            return entry(row, std::min(i, 2 * columns - 1 - i));
          });
          expect_entries(results[2], {rows, (columns + 1) / 2},
                         [](int row, int i) { return entry(row, 2 * i) + 20; });
        },
        dtype);
  }
}

TEST(CpuPaths, StaticConcatenationsAreCutIntoPieces) {
  const std::vector<int> lengths{1, 40, 3, 64, 17, 2, 130};
  const auto joined = [&](const Tensor& x, int axis) {
    std::vector<Tensor> parts;
    parts.reserve(lengths.size());
    for (const int length : lengths) parts.push_back(split(x, {length}, axis)[0] + length);
    return concat(parts, axis);
  };
  std::vector<std::pair<int, int>> sources;  // the index, and what is added
  for (const int length : lengths) {
    for (int i = 0; i < length; ++i) sources.emplace_back(i, length);
  }
  const auto total = static_cast<int>(sources.size());
  const auto f = trace([&](Tensor x) { return std::array{joined(x, 0), joined(x, 1)}; });
  const auto [tall, wide] = f(matrix({131, 133}));
  expect_entries(tall, {total, 133}, [&](int row, int i) {
    return entry(sources[row].first, i) + sources[row].second;
  });
  expect_entries(wide, {131, total},
                 [&](int row, int i) { return entry(row, sources[i].first) + sources[i].second; });

  const auto mirrored = trace([](Tensor x) {
    std::vector<Tensor> parts = split(x, 16, 1);
    std::ranges::reverse(parts);
    return concat(parts, 1);
  });
  expect_entries(mirrored(matrix({200, 144})), {200, 144},
                 [](int row, int i) { return entry(row, (15 - i / 9) * 9 + i % 9); });
  EXPECT_EQ(mirrored.report().steps.launches, 1);
}

TEST(CpuPaths, PiecesOfLinesThatThreadsSplitOrThatBypassTheCache) {
  for (const int columns : {1031, 5003}) {
    const int rows = simulated() ? 3 : 4'300'000 / columns;
    const auto f = trace([](Tensor x) { return roll(x, 600, 1) + roll(x, -1, 1); });
    expect_entries(f(matrix({rows, columns})), {rows, columns}, [&](int row, int i) {
      return entry(row, (i + columns - 600) % columns) + entry(row, (i + 1) % columns);
    });
  }
}

TEST(CpuPaths, GathersAndScattersAlongEachAxis) {
  constexpr Extents size{37, 37};
  const auto position = [](int i) { return i * i % size.rows; };
  const Tensor positions =
      matrix({1, size.rows}, int32, [&](int, int i) { return position(i); })[0];
  for (const int axis : {0, 1}) {
    const auto f = trace([=](Tensor x, Tensor at) {
      return std::pair(take(x, at, axis), scatter_add(x, at, x, axis));
    });
    const auto [taken, added] = f(matrix(size), positions);
    const auto along = [&](int row, int column, int i) {
      return axis == 0 ? entry(i, column) : entry(row, i);
    };
    expect_entries(taken, size, [&](int row, int column) {
      return along(row, column, position(axis == 0 ? row : column));
    });
    expect_entries(added, size, [&](int row, int column) {
      return entry(row, column) + sum_of(size.rows, [&](int i) {
               return position(i) == (axis == 0 ? row : column) ? along(row, column, i) : 0;
             });
    });
  }
}

TEST(CpuPaths, LanesPastARowsEndReportNoIndex) {
  // Those lanes load 0, which this makes an index out of range.
  const auto f = trace([](Tensor x, Tensor at) { return take(x, at - 100); });
  EXPECT_EQ(floats(f(counting({3}), full({37}, 102, int64))), std::vector<float>(37, 2));
  EXPECT_THAT(
      error_of([&] { floats(f(counting({3}), concat({full({36}, 102), full({1}, 109)}))); }),
      HasSubstr("9"));
}

TEST(CpuPaths, ThreadsChangeNoBit) {
  const Tensor x = sin(counting({simulated() ? 9 : 701, 1301}));
  const auto f = trace([](Tensor t) {
    return std::array{nn::softmax(t), t.var(0), t.sum(), cumulative_sum(t, 0),
                      matrix_transpose(t) * 3};
  });
  std::vector<std::vector<float>> results;
  for (const int threads : {1, 7, 2}) {
    configure({.threads = threads});
    std::vector<float>& all = results.emplace_back();
    for (const Tensor& y : f(x)) std::ranges::copy(floats(y), std::back_inserter(all));
  }
  EXPECT_TRUE(results[0] == results[1] && results[0] == results[2]);
}

TEST(CpuPaths, LargeOutputsThatBypassTheCache) {
  // Only a CPU does that, from 16 MiB on. Rows of 1031 are not aligned.
  for (const int columns : {1024, 1031}) {
    const int rows = simulated() ? 3 : 4160;
    const Tensor x =
        remainder(arange(rows * columns, int32), 1021).astype(float32).reshape({rows, columns});
    const auto f = trace([](Tensor t) { return sqrt(t) - t.max(1, true); });
    const auto at = [&](int row, int i) { return static_cast<float>((row * columns + i) % 1021); };
    const Slice some{{}, {}, 97};
    expect_entries(f(x)[some], {(rows + 96) / 97, columns},
                   [&](int row, int i) { return std::sqrt(at(97 * row, i)) - 1020; });
    expect_entries(trace([](Tensor t) { return matrix_transpose(t) + 1; })(x)[some],
                   {(columns + 96) / 97, rows},
                   [&](int row, int i) { return at(i, 97 * row) + 1; });
  }
}

}  // namespace
}  // namespace jit::test
