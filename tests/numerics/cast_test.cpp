#include <cmath>
#include <cstdint>
#include <vector>

#include "numerics/checker.h"
#include "numerics/samples.h"
#include "numerics/transfer.h"
#include "support/support.h"

namespace jit::test {
namespace {

/// Where a cast to `dtype` changes its answer: the limits, and the ties between floats.
Reals boundaries_of(DType dtype) {
  if (!is_float(dtype))
    return {lowest(dtype) - 1, lowest(dtype), highest(dtype), highest(dtype) + 1};
  Reals ties;
  const Real tiny = ulp(0, dtype);
  for (const Real x : {Real{0}, tiny, 1.0L, 0x1p14L, 0x1p30L, 0x1p62L, 0x1p63L, highest(dtype)}) {
    const Real unit = ulp(x, dtype);
    // One that rounds down to even, and one that rounds up.
    ties.insert(ties.end(), {x + unit / 2, -(x + unit / 2), x + 3 * unit / 2});
  }
  return ties;
}

/// Each boundary and its two neighbours in `from`. A neighbour of a tie is what a cast that rounds
/// twice gets wrong: the first rounding makes it the tie.
Reals values_near(const Reals& boundaries, DType from) {
  Reals values;
  for (const Real x : distinct_in(from, boundaries)) {
    values.insert(values.end(), {x, is_float(from) ? next_toward(x, kInf, from) : x + 1,
                                 is_float(from) ? next_toward(x, -kInf, from) : x - 1});
  }
  return distinct_in(from, values);
}

Array hard_values(DType from) {
  Reals values = edge_values(from);
  for (const DType to : kDTypes) {
    for (const Real x : values_near(boundaries_of(to), from)) values.push_back(x);
  }
  return vector_of(from, distinct_in(from, values));
}

Tensors cast_to_all(const Tensors& x) {
  Tensors results;
  for (const DType to : kDTypes) results.push_back(astype(x[0], to));
  return results;
}

void expect_casts_of(const Array& x, const Arrays& results) {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    EXPECT_TRUE(same(results.at(i), cast(x, kDTypes[i]), {x}));
  }
}

using CastFrom = testing::TestWithParam<DType>;

TEST_P(CastFrom, RoundsOnceOrSaturatesOrWraps) {
  const Array x = hard_values(GetParam());
  expect_casts_of(x, run(cast_to_all, {x}));
}

TEST_P(CastFrom, AndBackKeepsWhatTheFirstCastLost) {
  const Array x = hard_values(GetParam());
  const auto there_and_back = [&](const Tensors& inputs) {
    Tensors results = cast_to_all(inputs);
    for (Tensor& result : results) result = astype(result, x.dtype);
    return results;
  };
  const Arrays results = run(there_and_back, {x});
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    EXPECT_TRUE(same(results[i], cast(cast(x, kDTypes[i]), x.dtype), {x})) << "by " << kDTypes[i];
  }
}

INSTANTIATE_TEST_SUITE_P(, CastFrom, testing::ValuesIn(kDTypes), dtype_name);

using CastOfScalar = testing::TestWithParam<DType>;

TEST_P(CastOfScalar, FoldsAsItRuns) {
  const DType from = GetParam();
  Arrays inputs;
  for (const DType to : kDTypes) {
    Reals values = values_near(boundaries_of(to), from);
    for (const Real x : notable_values(from)) values.push_back(x);
    inputs.push_back(vector_of(from, values));
  }
  const auto fold = [&](const Tensors&) {
    Tensors results;
    for (std::size_t i = 0; i < kDTypes.size(); ++i) {
      Tensors column;
      for (const Real x : inputs[i].values) {
        column.push_back(astype(literal(scalar_of(from, x)), kDTypes[i]));
      }
      results.push_back(lined_up(column));
    }
    return results;
  };
  const Arrays results = run(fold, {});
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    EXPECT_TRUE(same(results[i], cast(inputs[i], kDTypes[i]), {inputs[i]}));
  }
}

INSTANTIATE_TEST_SUITE_P(, CastOfScalar, testing::Values(int64, uint64, float32, float64),
                         dtype_name);

TEST(Cast, OfAHostNumberIsThatOfATensor) {
  const auto casts = trace(cast_to_all);
  for (const DType from : {int64, float64}) {
    const Array values = hard_values(from);
    for (const Real x : values.values) {
      const Array number = number_of(from, x);
      expect_casts_of(number, download(casts({upload(number)})));
    }
  }
}

TEST(Cast, OfEveryHalfValueIsExact) {
  for (const DType from : {float16, bfloat16}) {
    Reals values;
    const int step = simulated() ? 31 : 1;
    for (int bits = 0; bits < 1 << 16; bits += step) values.push_back(decode(bits, from));
    const Array x = vector_of(from, values);
    expect_casts_of(x, run(cast_to_all, {x}));
  }
}

/// Rounding by adding to the bits turns these into an infinity or a zero.
TEST(Cast, KeepsANanWhateverItsPayload) {
  const std::vector<std::uint32_t> narrow{0x7f800001, 0xff800001, 0x7fffffff, 0xffffffff};
  const std::vector<std::uint64_t> wide{0x7ff0000000000001, 0xfff0000000000001, ~0ULL >> 1, ~0ULL};
  for (const Tensor& x :
       {from_blob(narrow.data(), float32, {4}), from_blob(wide.data(), float64, {4})}) {
    expect_casts_of(vector_of(x.dtype(), Reals(4, kNan)),
                    download(trace(cast_to_all)({x.to(default_device())})));
  }
}

TEST(Cast, WhenReadingIsThatOfAstype) {
  const Array x = hard_values(float64);
  const auto expect_read = [&](auto element) {
    using T = decltype(element);
    const std::vector<T> read = upload(x).to_vector<T>();
    EXPECT_TRUE(
        same(vector_of(dtype_of<T>, {read.begin(), read.end()}), cast(x, dtype_of<T>), {x}));
  };
  expect_read(bool{});
  expect_read(std::int8_t{});
  expect_read(std::int64_t{});
  expect_read(std::uint64_t{});
  expect_read(float{});
}

}  // namespace
}  // namespace jit::test
