// The parts around attention fuse by the general rules.

#include <jit/attention.h>

#include "layers/closeness.h"
#include "numerics/transfer.h"
#include "support/support.h"

namespace jit::test {
namespace {

/// Checks the values against those of single ops.
std::int64_t launches_of(const Body& body, const Arrays& inputs) {
  const auto fused = trace(body);
  const Array result = download(fused(upload(inputs)))[0];
  const Tensors on_cpu =
      tree_map([](const Tensor& x) { return x.to(Device::cpu()); }, upload(inputs));
  EXPECT_TRUE(is_close(result, download(trace(body, {.fuse = false})(on_cpu))[0], 64, 8));
  return fused.report().steps.launches;
}

Array values(const Ints& shape, int seed = 1) { return noise(float32, shape, seed, -1, 1); }

Tensor by_heads(const Tensor& x) { return moveaxis(reshape(x, {2, 6, -1, 8}), 2, 1); }
Tensor side_by_side(const Tensor& x) { return reshape(moveaxis(x, 1, 2), {2, 6, -1}); }

TEST(Transformer, EmbeddingsAndTheirNormAreOneKernel) {
  const Body embed = [](const Tensors& x) {
    return Tensors{nn::rms_norm(take(x[0], x[1], 0) * 4 + x[2], x[3])};
  };
  const Array tokens = tabulate(int64, {2, 6}, [](const Ints& at) { return at[0] + 3 * at[1]; });
  EXPECT_EQ(launches_of(embed, {values({20, 16}), tokens, values({6, 16}), values({16})}), 1);
}

TEST(Transformer, RotaryPositionsAreOneKernelInEitherLayout) {
  const Body halves = [](const Tensors& x) {
    const Tensors half = split(by_heads(x[0]), 2, -1);
    return Tensors{by_heads(x[0]) * x[1] + concat({-half[1], half[0]}, -1) * x[2]};
  };
  EXPECT_EQ(launches_of(halves, {values({2, 6, 16}), values({6, 8}, 2), values({6, 8}, 3)}), 1);
  const Body pairs = [](const Tensors& x) {
    const Tensors pair = unstack(reshape(by_heads(x[0]), {2, 2, 6, 4, 2}), -1);
    const Tensors turned{pair[0] * x[1] - pair[1] * x[2], pair[0] * x[2] + pair[1] * x[1]};
    return Tensors{reshape(stack(turned, -1), {2, 2, 6, 8})};
  };
  EXPECT_EQ(launches_of(pairs, {values({2, 6, 16}), values({6, 4}, 2), values({6, 4}, 3)}), 1);
}

TEST(Transformer, AGateAndAResidualAreEpilogues) {
  const Body gated = [](const Tensors& x) {
    const Tensor unit = nn::rms_norm(x[0]);
    return Tensors{x[0] + matmul(nn::silu(matmul(unit, x[1])) * matmul(unit, x[2]), x[3])};
  };
  EXPECT_EQ(launches_of(gated, {values({2, 6, 8}), values({8, 24}, 2), values({8, 24}, 3),
                                values({24, 8}, 4)}),
            on_cuda() ? 6 : 4);
}

TEST(Transformer, TheCpuCopiesNoHeads) {
  const Body layer = [](const Tensors& x) {
    const auto heads = [&](int weights) { return by_heads(matmul(x[0], x[weights])); };
    return Tensors{matmul(side_by_side(nn::attention(heads(1), heads(2), heads(3))), x[1])};
  };
  const std::int64_t launches = launches_of(
      layer, {values({2, 6, 16}), values({16, 16}, 2), values({16, 16}, 3), values({16, 16}, 4)});
  EXPECT_EQ(launches, on_cuda() ? 11 : 5);
}

TEST(Transformer, TheCpuWritesAnyBatchOfProductsWithItsHeadsSideBySide) {
  const Body merged = [](const Tensors& x) {
    const Tensor heads = moveaxis(matmul(x[0], x[1]), 1, 2);
    return Tensors{reshape(tanh(heads + x[2]), {2, heads.shape()[1], -1})};
  };
  for (const auto& [m, n, k] : {std::tuple(13, 21, 5), {1, 8, 3}, {7, 1, 4}, {2, 3, 4100}}) {
    const Array b = noise(float32, {2, 3, k, n}, 2, -0.1, 0.1);
    const std::int64_t launches = launches_of(merged, {values({2, 3, m, k}), b, values({3, n})});
    if (n > 1) EXPECT_EQ(launches, on_cuda() ? 2 : 1) << m << " by " << n;
  }
}

}  // namespace
}  // namespace jit::test
