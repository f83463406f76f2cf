// What reductions, transposes, gathers and scatters do to memory.

#include <numeric>

#include <jit/batch_norm.h>

#include "cuda/simulated/fixture.h"

namespace jit::test {
namespace {

const Options kSymbolic{.symbolic_axes = {{0, 0}, {0, 1}}};

class KernelTraffic : public Simulated {
 protected:
  template <class Body, class... Inputs>
  Counters run(const Options& options, Body body, const Inputs&... inputs) const {
    const auto f = trace(body, options);
    return measure([&] { return f(inputs...); });
  }
};

void expect_moved(const Counters& counters, int floats_read, int floats_written) {
  EXPECT_EQ(counters.launches, 1);
  EXPECT_EQ(counters.bytes_read, 4 * floats_read);
  EXPECT_EQ(counters.bytes_written, 4 * floats_written);
  EXPECT_EQ(counters.max_writes_of_a_byte, 1);
  EXPECT_EQ(counters.local_accesses, 0);
}

void expect_full_sectors(const Counters& counters) {
  EXPECT_EQ(counters.sector_bytes, 32 * counters.sectors);
}

void expect_only_packs(const Counters& counters) {
  expect_full_sectors(counters);
  EXPECT_EQ(16 * counters.wide_accesses, counters.bytes_read + counters.bytes_written);
}

double share_of_sectors_used(const Counters& counters) {
  return static_cast<double>(counters.sector_bytes) / static_cast<double>(32 * counters.sectors);
}

Tensor softmax(const Tensor& x) { return nn::softmax(x * 0.125); }

TEST_F(KernelTraffic, OfSoftmaxIsOnePassInPacks) {
  for (const Options& options : {Options{}, kSymbolic}) {
    for (const int length : {64, 1024}) {
      SCOPED_TRACE(length);
      const Counters counters = run(options, softmax, counting({6, length}));
      expect_moved(counters, 6 * length, 6 * length);
      expect_only_packs(counters);
    }
  }
}

TEST_F(KernelTraffic, OfABatchNormsStatisticsIsOneReadInEitherLayout) {
  for (const int axis : {1, -1}) {
    const auto variance = [&](Tensor x, Tensor old) {
      return nn::batch_norm_training(moveaxis(x, axis, 1), {old, old}).second.variance;
    };
    const Tensor x = counting(axis == 1 ? Shape{4, 32, 16, 32} : Shape{4, 16, 32, 32});
    const Counters counters = run({}, variance, x, counting({32}));
    EXPECT_NEAR(static_cast<double>(counters.bytes_read) / (4 * 4 * 32 * 16 * 32), 1, 0.15) << axis;
    EXPECT_GT(share_of_sectors_used(counters), 0.85) << axis;
  }
}

TEST_F(KernelTraffic, OfSoftmaxOnOddRowsIsOnePassAndCoalesces) {
  for (const Options& options : {Options{}, kSymbolic}) {
    const Counters counters = run(options, softmax, counting({6, 1021}));
    expect_moved(counters, 6 * 1021, 6 * 1021);
    EXPECT_GT(share_of_sectors_used(counters), 0.5);
  }
}

TEST_F(KernelTraffic, OfSoftmaxBeyondTheRegistersIsOneReadAPass) {
  constexpr int length = 20000;
  const Counters counters = run({}, softmax, counting({1, length}));
  expect_moved(counters, 3 * length, length);
  expect_only_packs(counters);
}

TEST_F(KernelTraffic, OfLayerNormReadsEachRowOnce) {
  const auto body = [](Tensor x, Tensor r, Tensor scale, Tensor bias) {
    return nn::layer_norm(x + r, scale, bias);
  };
  const Counters counters =
      run({}, body, counting({6, 1024}), counting({6, 1024}), counting({1024}), counting({1024}));
  expect_moved(counters, 4 * 6 * 1024, 6 * 1024);
  EXPECT_EQ(counters.max_reads_of_a_byte, 6);  // the scale and the bias
  expect_only_packs(counters);
}

TEST_F(KernelTraffic, OfColumnSumsFillsSectors) {
  const Counters counters = run({}, [](Tensor x) { return x.sum(0); }, counting({200, 96}));
  expect_moved(counters, 200 * 96, 96);
  expect_full_sectors(counters);
}

TEST_F(KernelTraffic, OfAPrefixSumIsOnePassInPacks) {
  const Counters counters =
      run({}, [](Tensor x) { return cumulative_sum(x, 1); }, counting({3, 4096}));
  expect_moved(counters, 3 * 4096, 3 * 4096);
  EXPECT_EQ(counters.wide_accesses, 2 * 3 * 1024);
}

TEST_F(KernelTraffic, OfATransposeFillsSectorsBothWays) {
  for (const Options& options : {Options{}, kSymbolic}) {
    const Counters counters =
        run(options, [](Tensor x) { return matrix_transpose(x); }, counting({72, 104}));
    expect_moved(counters, 72 * 104, 72 * 104);
    expect_full_sectors(counters);
  }
}

TEST_F(KernelTraffic, OfAnEmbeddingIsInPacks) {
  const Tensor ids = tensor<std::int64_t>({3, 1, 4, 1, 5, 9, 2, 6});
  for (const Options& options : {Options{}, kSymbolic}) {
    const Counters counters =
        run(options, [](Tensor x, Tensor at) { return take(x, at, 0); }, counting({10, 256}), ids);
    EXPECT_EQ(counters.bytes_written, 4 * 8 * 256);
    EXPECT_EQ(counters.wide_accesses, 2 * 8 * 64);
  }
}

TEST_F(KernelTraffic, OfAConcatenationTouchesOnlyWhatItCopies) {
  const Tensor x = counting({16, 64});
  for (const int axis : {0, 1}) {
    const Counters counters =
        run({}, [axis](Tensor a, Tensor b) { return concat({a, b}, axis); }, x, counting({16, 64}));
    expect_moved(counters, 2 * 16 * 64, 2 * 16 * 64);
    EXPECT_GE(counters.wide_accesses, 2 * 16 * 16);
  }
}

TEST_F(KernelTraffic, OfAHistogramShowsManyWarpsScanningItsOneRow) {
  std::vector<std::int64_t> places(256);
  std::iota(places.begin(), places.end(), 0);
  const Tensor at = tensor(places);
  const Counters counters = run(
      {}, [](Tensor bins, Tensor where) { return scatter_add(bins, where, 1); }, counting({256}),
      at);
  EXPECT_GE(counters.max_reads_of_a_byte, 64);  // each index, once a warp
}

}  // namespace
}  // namespace jit::test
