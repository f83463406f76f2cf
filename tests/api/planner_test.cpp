// Which kernels a dense graph becomes. Most only compile, so they can have real sizes; that fusing
// changes no result is tested in numerics/.

#include <set>

#include "support/support.h"

namespace jit::test {
namespace {

using Kinds = std::vector<std::string>;

Spec f32(Spec::Axes shape) { return {float32, std::move(shape)}; }

template <class Fn, class... Specs>
Report::Steps plan_of(Fn fn, const Specs&... specs) {
  return trace(fn).compile(specs..., Target(default_device())).report().steps;
}

template <class Fn, class... Specs>
Kinds kinds_of(Fn fn, const Specs&... specs) {
  Kinds kinds;
  for (const Report::Kernel& kernel : plan_of(fn, specs...).kernels) kinds.push_back(kernel.kind);
  return kinds;
}

const Kinds kOneByRows{"row_reduction"};

Tensor softmax_by_hand(Tensor x) {
  const Tensor e = exp(x - max(x, -1, true));
  return e / sum(e, -1, true);
}

Tensor layer_norm_by_hand(Tensor x, Tensor scale) {
  const Tensor centred = x - mean(x, -1, true);
  return centred * rsqrt(mean(centred * centred, -1, true) + 1e-5) * scale;
}

TEST(Planner, TheWorkloadsAreOneLaunchEach) {
  const Spec x = f32({4096, 1024});
  const Spec row = f32({1024});
  EXPECT_EQ(plan_of([](Tensor a, Tensor b) { return nn::gelu(a + b); }, x, row).launches, 1);

  const Report::Steps softmax = plan_of([](Tensor a) { return nn::softmax(a * 0.125); }, x);
  EXPECT_EQ(softmax.launches, 1);
  EXPECT_EQ(softmax.peak_bytes, 0);
  EXPECT_EQ(softmax.kernels.at(0).bytes, 2 * 4096 * 1024 * 4);

  const auto add_layernorm = [](Tensor a, Tensor r, Tensor scale, Tensor bias) {
    return nn::layer_norm(a + r, scale, bias);
  };
  EXPECT_EQ(plan_of(add_layernorm, x, x, row, row).launches, 1);

  const auto dense_gelu = [](Tensor a, Tensor w, Tensor b) { return nn::gelu(matmul(a, w) + b); };
  const Report::Steps dense = plan_of(dense_gelu, f32({1024, 384}), f32({384, 1536}), f32({1536}));
  EXPECT_EQ(dense.launches, on_cuda() ? 2 : 1);  // cuBLASLt has no GELU with erf
  EXPECT_EQ(dense.peak_bytes, 0);
  EXPECT_GT(dense.kernels.at(0).flops, std::int64_t{2} * 1024 * 384 * 1536);
}

TEST(Planner, NormsWrittenByHandAreOneKernelAtAnySize) {
  EXPECT_EQ(kinds_of(softmax_by_hand, f32({4096, 1024})), kOneByRows);
  EXPECT_EQ(kinds_of(softmax_by_hand, f32({"batch", 12, "length", "length"})), kOneByRows);
  EXPECT_EQ(kinds_of(softmax_by_hand, f32({1, "length"})), kOneByRows);
  EXPECT_EQ(kinds_of(softmax_by_hand, f32({1, 50257})), kOneByRows);
  EXPECT_EQ(kinds_of(layer_norm_by_hand, f32({"batch", "length", 384}), f32({384})), kOneByRows);
}

TEST(Planner, AReshapeAfterRowsKeepsThemInItsKernel) {
  const Spec x = f32({"batch", 12, 64, 64});
  EXPECT_EQ(kinds_of([](Tensor a) { return reshape(nn::softmax(a), {-1}); }, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return reshape(nn::softmax(a), {-1, 64}) * 2; }, x),
            kOneByRows);

  // Where the loops cannot tell the rows apart, only the rows' statistics go through memory.
  const auto group_norm = [](Tensor a, Tensor scale) {
    return reshape(layer_norm_by_hand(reshape(a, {8, 4, -1}), 1), a.shape()) * scale;
  };
  const Report::Steps steps = plan_of(group_norm, f32({8, 32, 14, 14}), f32({32, 1, 1}));
  EXPECT_EQ(steps.launches, 2);
  EXPECT_LE(steps.peak_bytes, 1024);
}

TEST(Planner, AReductionTakesInWhatComesBeforeAndAfterIt) {
  const Spec x = f32({300, 200});
  EXPECT_EQ(kinds_of([](Tensor a) { return sqrt(sum(a * a, 1)); }, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return argmax(a, 1); }, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return var(a, 0); }, x), Kinds{"column_reduction"});
  EXPECT_EQ(kinds_of([](Tensor a) { return nn::softmax(a, 0); }, x), Kinds{"column_reduction"});
  EXPECT_EQ(kinds_of([](Tensor a) { return sum(matrix_transpose(a), 0); }, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return cumulative_sum(exp(a), 1) * 2; }, x), Kinds{"sweep"});
}

TEST(Planner, ReductionsShareAKernelWithTheirSiblings) {
  const Spec x = f32({300, 200});
  const auto statistics = [](Tensor a) { return std::array{min(a, 1), max(a, 1), mean(a, 1)}; };
  EXPECT_EQ(kinds_of(statistics, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return std::pair(a * 2, sum(a, 1)); }, x), kOneByRows);
  EXPECT_EQ(kinds_of([](Tensor a) { return std::pair(sum(a, 1), a * 2); }, x), kOneByRows);
  const auto with_residual = [](Tensor a, Tensor r) {
    return std::pair(a + r, nn::rms_norm(a + r));
  };
  EXPECT_EQ(kinds_of(with_residual, x, x), kOneByRows);
  const auto with_statistic = [](Tensor a) {
    const Tensor scale = rsqrt(mean(a * a, 1, true));
    return std::pair(a * scale, scale);
  };
  EXPECT_EQ(kinds_of(with_statistic, x), kOneByRows);
  const auto crossed = [](Tensor a) { return std::pair(sum(a, 0), sum(a, 1)); };
  EXPECT_EQ(plan_of(crossed, f32({200, 200})).launches, 2);
}

TEST(Planner, ALongReductionWithFewRowsIsSplit) {
  const auto total = [](Tensor a) { return sum(a); };
  EXPECT_EQ(plan_of(total, f32({1000})).launches, 1);
  for (const Spec& x : {f32({20'000'003}), f32({10000, 10000}), f32({"n"})}) {
    const Report::Steps steps = plan_of(total, x);
    EXPECT_EQ(steps.launches, 2);
    EXPECT_LT(steps.peak_bytes, 1 << 16);
  }
  // Neither a short last axis nor a broadcast back leaves the work to one row.
  const auto varying = trace(total, {.symbolic_axes = {{0, 0}, {0, 1}}});
  EXPECT_EQ(varying(ones({5000, 2})).item<int>(), 10000);
  EXPECT_LE(varying.report().steps.peak_bytes, 256);
  EXPECT_EQ(kinds_of([](Tensor a) { return a - mean(a); }, f32({"batch", 1024})).back(),
            "pointwise");
  EXPECT_EQ(plan_of([](Tensor a) { return sum(a, 0); }, f32({1'000'000, 64})).launches, 2);
}

TEST(Planner, ViewsPadsAndGathersCostNoKernel) {
  const auto shuffled = [](Tensor a, Tensor b) {
    const Tensor heads = permute_dims(reshape(a + b, {-1, 16, 4, 8}), {0, 2, 1, 3});
    return pad(flip(reshape(heads, {-1, 64, 8}), 1), 1) * 2;
  };
  EXPECT_EQ(kinds_of(shuffled, f32({"batch", 16, 32}), f32({32})), Kinds{"pointwise"});
  const auto rotated = [](Tensor a) {
    const std::vector<Tensor> halves = split(a, 2, -1);
    return a + concat({-halves[1], halves[0]}, -1);
  };
  EXPECT_EQ(kinds_of(rotated, f32({512, 64})), Kinds{"pointwise"});
  const auto embedded = [](Tensor table, Tensor ids) {
    return nn::layer_norm(take(table, ids, 0));
  };
  EXPECT_EQ(kinds_of(embedded, f32({1000, 64}), Spec{int32, {"batch", "length"}}), kOneByRows);
}

TEST(Planner, ADonatedTableIsUpdatedWhereItLies) {
  const auto update =
      trace([](Tensor table, Tensor ids) { return scatter(table, ids, 9, 0); }, {.donate = {0}});
  Tensor table = counting({3, 2});
  const void* address = table.data();
  table = update(std::move(table), tensor({1}));
  EXPECT_EQ(table.data(), address);
  EXPECT_THAT(floats(table), ElementsAre(0, 1, 9, 9, 4, 5));
  EXPECT_THAT(update.dump(Stage::plan), HasSubstr("over 6 elements, unless in place"));
}

TEST(Planner, ALookupConvertsOnlyWhatItTakes) {
  const auto lookup = [](Tensor table, Tensor ids) { return take(table.astype(float16), ids, 0); };
  EXPECT_EQ(kinds_of(lookup, f32({50000, 64}), Spec{int32, {4}}), Kinds{"pointwise"});
}

TEST(Planner, APyramidOfSymbolicSizesStaysSmall) {
  const auto pyramid = trace([](Tensor x) {
    for (int level = 0; level < 16; ++level)
      x = sum(reshape(pad(x, {{0, x.shape()[0] % 2}}), {-1, 2}), 1);
    return x;
  });
  EXPECT_LT(pyramid.compile(f32({"n"}), Target::cpu()).dump(Stage::traced).size(), 200'000);
}

TEST(Planner, AMatmulReadsViewsWhereTheyLie) {
  const auto scores = [](Tensor q, Tensor k) { return matmul(q, matrix_transpose(k)) * 0.125; };
  const Report::Steps steps = plan_of(scores, f32({"batch", 4, 32, 16}), f32({"batch", 4, 32, 16}));
  ASSERT_EQ(steps.kernels.size(), 1);
  EXPECT_EQ(steps.kernels[0].kind, "contraction");

  const auto product = trace([](Tensor a, Tensor b) { return matmul(a, b); });
  EXPECT_THAT(floats(product(ones({1, 3}), matrix_transpose(counting({2, 3})))),
              ElementsAre(3, 12));
  EXPECT_EQ(product.report().steps.launches, 1);

  const auto tall = trace([](Tensor x, Tensor w) { return matmul(x, w); });
  EXPECT_THAT(tall.compile(f32({"batch", "length", 8}), f32({8, 5}), Target(default_device()))
                  .dump(Stage::plan),
              HasSubstr("with m = s0 * s1, n = 5, k = 8"));
}

TEST(Planner, SiblingMatmulsKeepTheirOwnEpilogues) {
  const auto gated = [](Tensor x, Tensor a, Tensor b) {
    return std::pair(tanh(matmul(x, a)), tanh(matmul(x, b)));
  };
  EXPECT_EQ(kinds_of(gated, f32({9, 8}), f32({8, 8}), f32({8, 8})), Kinds(2, "contraction"));
}

TEST(Planner, TheEqualLayersOfADeepNetworkCompileOnce) {
  const auto network = trace([](Tensor x, const std::vector<std::pair<Tensor, Tensor>>& layers) {
    for (const auto& [w, b] : layers) x = tanh(nn::linear(x, w, b));
    return x;
  });
  const std::vector<std::pair<Tensor, Tensor>> layers(200, {f32({64, 64}), f32({64})});
  const Report::Steps steps =
      network.compile(f32({32, 64}), layers, Target(default_device())).report().steps;
  std::set<std::string> names;
  for (const Report::Kernel& kernel : steps.kernels) names.insert(kernel.name);
  EXPECT_EQ(steps.kernels.size(), 200);
  EXPECT_EQ(names.size(), 1);
  EXPECT_EQ(steps.peak_bytes, 2 * 32 * 64 * 4);
}

}  // namespace
}  // namespace jit::test
