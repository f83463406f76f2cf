// The CPU goes through attention's scores band by band, however they are spelled.

#include <map>

#include <jit/attention.h>

#include "layers/closeness.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

/// Of q, k and v.
using Spelling = Tensor (*)(const Tensors&);

Tensor scores_of(const Tensors& x) { return matmul(x[0], matrix_transpose(x[1])) / 4; }

Tensor called(const Tensors& x) {
  return nn::attention(x[0], x[1], x[2], {.causal = true, .dropout = 0.1, .key = random::key(1)});
}

Tensor plain(const Tensors& x) { return matmul(nn::softmax(scores_of(x)), x[2]); }

Tensor exponentials(const Tensors& x) { return exp(scores_of(x) - max(scores_of(x), -1, true)); }

Tensor by_hand(const Tensors& x) {
  return matmul(exponentials(x) / sum(exponentials(x), -1, true), x[2]);
}

Tensor divided_last(const Tensors& x) {
  return matmul(exponentials(x), x[2]) / sum(exponentials(x), -1, true);
}

/// As PyTorch decomposes and exports it, with a soft cap.
Tensor exported(const Tensors& x) {
  const Shape shape = x[0].shape();
  const auto flat = [](const Tensor& y) { return reshape(y, {-1, y.shape()[2], y.shape()[3]}); };
  const auto by_heads = [&](const Tensor& y) {
    return reshape(y, {shape[0], shape[1], shape[2], -1});
  };
  const Tensor scores = by_heads(matmul(flat(x[0] * 0.5), flat(matrix_transpose(x[1]) * 0.5)));
  const Tensor is_seen = arange(x[1].shape()[2]) <= expand_dims(arange(shape[2]), 1);
  const Tensor capped = 30 * tanh(scores / 30) + where(is_seen, 0.F, -1e30F);
  const Tensor weights = nn::softmax(capped.astype(float64)).astype(float32);
  return by_heads(matmul(flat(where(isnan(weights), 0, weights)), flat(x[2])));
}

Tensor by_einsum(const Tensors& x) {
  const Tensor weights = nn::softmax(einsum("bhqd,bhkd->bhqk", {x[0], x[1]}));
  return einsum("bhqk,bhkd->bqhd", {weights, x[2]});
}

/// Its gradient is a sum over all the scores.
Tensor with_temperature(const Tensors& x) {
  return matmul(nn::softmax(scores_of(x) * x[2][0][0][0][0]), x[2]);
}

Tensor in_a_scan(const Tensors& x) {
  const auto step = [&](const Tensor& q) { return std::pair(plain({q, x[1], x[2]}), Tensors()); };
  return scan(step, x[0], 2).first;
}

const std::map<std::string, Spelling> kSpellings{
    {"called", called},       {"plain", plain},
    {"by hand", by_hand},     {"exported", exported},
    {"by einsum", by_einsum}, {"divided last", divided_last},
    {"scan", in_a_scan},      {"temperature", with_temperature}};

Body forward(Spelling f) {
  return [f](const Tensors& x) { return Tensors{f(x)}; };
}

/// The loss needs the result, so the way back is a band of its own.
Body backward(Spelling f) {
  return
      [f](const Tensors& x) { return grad([&](const Tensors& y) { return sum(sin(f(y))); })(x); };
}

Arrays inputs_of(std::int64_t heads, std::int64_t queries, std::int64_t keys,
                 DType dtype = float32) {
  return {noise(dtype, {1, heads, queries, 8}, 1), noise(dtype, {1, heads, keys, 8}, 2),
          noise(dtype, {1, heads, keys, 8}, 3)};
}

Program compiled(const Body& body, std::int64_t length, const Options& options = {}) {
  const Spec x{float32, {1, 2, length, 16}};
  return trace(body, options).compile(Tensors{x, x, x}, Target::cpu());
}

Report::Steps plan_of(const Body& body, std::int64_t length, const Options& options = {}) {
  return compiled(body, length, options).report().steps;
}

std::int64_t count_bands(const Report::Steps& steps) {
  return std::ranges::count(steps.kernels, "banded", &Report::Kernel::kind);
}

void expect_as_unfused(const Body& body, const Arrays& inputs, Real ulps) {
  const Arrays fused = run(body, inputs);
  const Arrays unfused = run(body, inputs, {.fuse = false});
  for (std::size_t i = 0; i < fused.size(); ++i)
    EXPECT_TRUE(is_close(fused[i], unfused[i], ulps, largest(unfused[i].values))) << "result " << i;
}

class Bands : public testing::Test {
  void SetUp() override {
    if (on_cuda()) GTEST_SKIP() << "only the CPU has bands";
  }
  void TearDown() override { configure({.threads = 2}); }
};

TEST_F(Bands, GiveWhatWholeMatricesDo) {
  for (const auto& [name, spelling] : kSpellings) {
    SCOPED_TRACE(name);
    expect_as_unfused(backward(spelling), inputs_of(1, 130, 301), 64);
  }
  expect_as_unfused(backward(plain), inputs_of(2, 130, 301, bfloat16), 2);
  expect_as_unfused(backward(plain), inputs_of(50, 8, 8), 64);
}

TEST_F(Bands, MemoryGrowsLinearly) {
  configure({.threads = 2});
  for (const auto& [name, spelling] : kSpellings) {
    const Report::Steps both = plan_of(backward(spelling), 10240);
    EXPECT_EQ(count_bands(both), 2) << name;
    EXPECT_LT(both.peak_bytes, std::int64_t{10240} * 10240 * 4 / 8) << name;
    if (spelling != called && spelling != plain && !exhaustive()) continue;
    EXPECT_LE(both.peak_bytes, 10 * plan_of(backward(spelling), 1024).peak_bytes) << name;
    EXPECT_LE(plan_of(forward(spelling), 10240).peak_bytes,
              10 * plan_of(forward(spelling), 1024).peak_bytes)
        << name;
  }
}

TEST_F(Bands, AreOneLaunchEachWayUnlessFusionIsOff) {
  EXPECT_EQ(plan_of(forward(plain), 256).launches, 1);
  EXPECT_EQ(plan_of(backward(plain), 256).launches, 3);  // the cosine lies between
  EXPECT_EQ(count_bands(plan_of(forward(plain), 256, {.fuse = false})), 0);
  const Program program = compiled(forward(plain), 256);
  EXPECT_THAT(program.explain(), AllOf(HasSubstr("1 kernel,"), HasSubstr("1.3 matmul"),
                                       HasSubstr("a band of t0 f32[1, 2, 256, 256]")));
  EXPECT_THAT(program.dump(Stage::plan), HasSubstr("for each band of 512 rows"));
  EXPECT_EQ(program.report().steps.kernels[0].bytes, 4 * 2 * 256 * 16 * 4);
}

TEST_F(Bands, TheBitsDoNotDependOnTheThreads) {
  for (const Arrays& inputs : {inputs_of(1, 700, 500), inputs_of(40, 30, 50)}) {
    const auto f = trace(backward(called));
    configure({.threads = 1});
    const Arrays alone = download(f(upload(inputs)));
    for (const int threads : {2, 3, 7}) {
      configure({.threads = threads});
      const Arrays shared = download(f(upload(inputs)));
      for (std::size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(same(shared[i], alone[i]));
    }
  }
}

TEST_F(Bands, SkipHiddenKeysOnlyWhereNoBitChanges) {
  const Spelling causal = [](const Tensors& x) {
    return nn::attention(x[0], x[1], x[2], {.causal = true});
  };
  Arrays inputs = inputs_of(2, 330, 400);
  expect_as_unfused(backward(causal), inputs, 64);
  inputs[2].values.back() = INFINITY;  // no query sees it, but zero times it is NaN
  const Array result = run(forward(causal), inputs)[0];
  EXPECT_EQ(std::ranges::count_if(result.values, [](Real x) { return std::isnan(x); }), 330);
}

TEST_F(Bands, ScoresThatAreNeededWholeAreStoredAndExplained) {
  const Body averaged = [](const Tensors& x) {
    return Tensors{plain(x), mean(nn::softmax(scores_of(x)), 1)};
  };
  EXPECT_THAT(compiled(averaged, 64).explain(), HasSubstr("are also needed whole"));
  expect_as_unfused(averaged, inputs_of(2, 20, 30), 16);
}

TEST_F(Bands, AClassifierAndAGateHaveNone) {
  const Spelling classifier = [](const Tensors& x) {
    return nn::cross_entropy(reshape(scores_of(x), {128, 64}), arange(128) % 64);
  };
  const Spelling gate = [](const Tensors& x) {
    return matmul(nn::rms_norm(nn::silu(scores_of(x))), x[2]);
  };
  EXPECT_EQ(count_bands(plan_of(backward(classifier), 64)), 0);
  EXPECT_EQ(count_bands(plan_of(backward(gate), 64)), 0);
}

TEST_F(Bands, ReadMasksOfAnyLayoutAndCheckTheirIndices) {
  const Body biased = [](const Tensors& x) {
    const Tensor bias = permute_dims(take(x[3], x[4], 0), {2, 1, 0});
    return Tensors{nn::attention(x[0], x[1], x[2], {.mask = bias})};
  };
  Arrays inputs = inputs_of(3, 20, 30);
  inputs.push_back(noise(float32, {30, 20, 3}, 4));
  inputs.push_back(tabulate(int64, {30}, [](const Ints& at) { return 29 - at[0]; }));
  expect_as_unfused(biased, inputs, 16);
  inputs[4].values[3] = 30;
  EXPECT_THAT(error_of([&] { run(biased, inputs); }), HasSubstr("index 30 is out of range"));
}

TEST_F(Bands, DoNotWriteOverKeysThatLaterBandsNeed) {
  const Array x = inputs_of(1, 400, 400)[0];
  const auto self = [](const Tensor& y) { return plain({y, y, y}); };
  const Array expected = download(trace(self)(upload(x)));
  EXPECT_TRUE(same(download(trace(self, {.donate = {0}})(upload(x))), expected));
}

TEST(SpelledAttention, KeepsTheNaNOfAHiddenRow) {
  const Body hidden = [](const Tensors& x) {
    const Tensor is_seen = expand_dims(arange(2), 1) > 0;
    return Tensors{isnan(matmul(nn::softmax(where(is_seen, scores_of(x), -INFINITY)), x[2]))};
  };
  const Array truth = tabulate(bool_, {1, 1, 2, 8}, [](const Ints& at) { return at[2] == 0; });
  EXPECT_TRUE(same(run(hidden, inputs_of(1, 2, 5))[0], truth));
}

}  // namespace
}  // namespace jit::test
