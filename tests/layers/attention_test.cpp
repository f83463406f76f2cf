#include <jit/attention.h>

#include "layers/attention_reference.h"
#include "layers/closeness.h"
#include "numerics/gradient_check.h"
#include "support/support.h"

namespace jit::test {
namespace {

struct Sizes {
  std::int64_t heads = 2, groups = 2, queries = 7, keys = 9, depth = 5, width = 3, batch = 2;
};

AttentionCase case_of(const Sizes& n, DType dtype = float32) {
  return {noise(dtype, {n.batch, n.heads, n.queries, n.depth}, 1),
          noise(dtype, {n.batch, n.groups, n.keys, n.depth}, 2),
          noise(dtype, {n.batch, n.groups, n.keys, n.width}, 3)};
}

/// The second query sees nothing.
Array mask_of(DType dtype, const Ints& shape) {
  return tabulate(dtype, shape, [&](const Ints& at) -> Real {
    const bool is_seen = at[2] != 1 && (at[0] + at[1] + at[2] + 2 * at[3]) % 3 != 0;
    return dtype == bool_ ? is_seen : is_seen ? Real(at[3] % 4) / 2 : -INFINITY;
  });
}

Arrays operands_of(const AttentionCase& given) {
  Arrays operands{given.q, given.k, given.v};
  if (given.mask) operands.push_back(*given.mask);
  return operands;
}

Tensor attend(const Tensors& x, bool causal = false, std::optional<double> scale = {}) {
  return nn::attention(x[0], x[1], x[2],
                       {.mask = x.size() > 3 ? std::optional(x[3]) : std::nullopt,
                        .causal = causal,
                        .scale = scale});
}

testing::AssertionResult is_right(const Array& actual, const AttentionCase& given) {
  const bool is_half = given.q.dtype == float16 || given.q.dtype == bfloat16;
  return is_close(actual, reference_attention(given), is_half ? 0.51 : 16);
}

void expect_right(const AttentionCase& given) {
  const auto body = [&](const Tensors& x) { return Tensors{attend(x, given.causal, given.scale)}; };
  EXPECT_TRUE(is_right(run(body, operands_of(given))[0], given)) << type_of(given.q);
}

TEST(Attention, AgreesWithPlainLoops) {
  expect_right(case_of({}));
  expect_right(case_of({.heads = 6, .queries = 1, .keys = 300, .depth = 16, .width = 20}));
  expect_right(case_of({.heads = 3, .groups = 1, .depth = 1}, float64));
  AttentionCase shared = case_of({.heads = 4});
  shared.k = noise(float32, {1, 2, 9, 5}, 4);
  shared.scale = -0.7;
  shared.causal = true;
  expect_right(shared);
}

TEST(Attention, AgreesOverSeveralBandsAndBlocks) {
  if (simulated()) GTEST_SKIP() << "too long for the simulated GPU, which has no bands";
  AttentionCase given =
      case_of({.groups = 1, .queries = 211, .keys = 601, .width = 17, .batch = 1});
  given.causal = true;
  expect_right(given);
  expect_right(case_of({.queries = 13, .keys = 20, .depth = 300, .batch = 1}, float64));
}

TEST(Attention, MasksBroadcastAndAQueryThatSeesNothingGivesZeros) {
  AttentionCase given = case_of({.heads = 4});
  given.mask = mask_of(bool_, {2, 1, 7, 9});
  given.causal = true;
  expect_right(given);
  given.mask = mask_of(float32, {1, 4, 7, 9});
  given.causal = false;
  expect_right(given);
}

TEST(Attention, HalfTypesRoundOnceAndTheirScoresDoNotOverflow) {
  expect_right(case_of({}, bfloat16));
  AttentionCase large = case_of({}, float16);
  for (Real& value : large.q.values) value *= 512;
  for (Real& value : large.k.values) value *= 512;
  expect_right(large);
}

TEST(Attention, RunsEagerlyAndOnFewerAxes) {
  const AttentionCase given = case_of({.heads = 4, .batch = 1});
  const Tensors x = upload(operands_of(given));
  EXPECT_TRUE(is_right(download(attend(x)), given));
  const auto first_head = [](const Tensors& all) {
    return Tensors{attend({all[0][0][0], all[1][0][0], all[2][0][0]}), attend(all)[0][0]};
  };
  const Arrays both = run(first_head, operands_of(given));
  EXPECT_TRUE(is_close(both[0], both[1], 4));
}

TEST(Attention, OneCompilationServesAllLengthsDownToNone) {
  const auto f =
      trace([](const Tensors& q, const Tensors& kv) { return attend({q[0], kv[0], kv[1]}, true); },
            {.symbolic_axes = {{0, 2, "queries"}, {1, 2, "keys"}}});
  for (const auto& [queries, keys] : {std::pair(7, 9), {1, 40}, {33, 1}, {0, 3}, {3, 0}}) {
    AttentionCase given = case_of({.heads = 4, .queries = queries, .keys = keys});
    given.causal = true;
    const Tensor result = f(upload(Arrays{given.q}), upload(Arrays{given.k, given.v}));
    EXPECT_TRUE(is_right(download(result), given)) << queries << " by " << keys;
  }
  EXPECT_EQ(f.report().compilations, 1);
}

TEST(Attention, DropoutIsThatOfItsWeights) {
  const auto both = [](const Tensors& x) {
    const Tensor weights = nn::softmax(matmul(x[0], matrix_transpose(x[1])));
    return Tensors{nn::attention(x[0], x[1], x[2], {.scale = 1, .dropout = 0.4, .key = x[3]}),
                   nn::dropout(weights, 0.4, x[3])};
  };
  Arrays inputs = operands_of(case_of({.width = 9}));
  inputs[2] = tabulate(float32, inputs[2].shape, [](const Ints& at) { return at[2] == at[3]; });
  inputs.push_back(scalar_of(uint64, 7));
  const Arrays results = run(both, inputs);
  EXPECT_TRUE(is_close(results[0], results[1], 4));
  EXPECT_NEAR(std::ranges::count(results[0].values, 0), 0.4 * 252, 25);
}

TEST(Attention, GradientsAgreeWithFiniteDifferences) {
  const Sizes small{.heads = 4, .queries = 3, .keys = 4, .depth = 2, .width = 2, .batch = 1};
  const auto with = [&](const Array& more) {
    Arrays inputs = operands_of(case_of(small, float64));
    inputs.push_back(more);
    return inputs;
  };
  const auto masked = [](const Tensors& x) { return attend(x, true); };
  const auto dropped = [](const Tensors& x) {
    return nn::attention(x[0], x[1], x[2], {.dropout = 0.3, .key = x[3]});
  };
  const GradientCase hidden{"a hidden row", with(mask_of(bool_, {1, 1, 3, 4})), masked};
  expect_finite_differences({hidden,
                             {"a bias", with(noise(float64, {4, 1, 4}, 5)), masked},
                             {"dropout", with(scalar_of(uint64, 3)), dropped}},
                            1);
  if (!simulated() || exhaustive()) expect_finite_differences({hidden}, 2);
}

TEST(Attention, ErrorsNameTheSizes) {
  const auto error = [](const Shape& q, const Shape& k, const Shape& v,
                        const nn::AttentionOptions& options = {}) {
    return error_of([&] { nn::attention(empty(q), empty(k), empty(v), options); });
  };
  const Shape x{2, 4, 7, 8};
  EXPECT_THAT(error(x, {2, 4, 7, 6}, x), HasSubstr("the depths of q and k are 8 and 6"));
  EXPECT_THAT(error(x, x, {2, 4, 5, 8}), HasSubstr("the lengths of k and v are 7 and 5"));
  EXPECT_THAT(error(x, x, {2, 2, 7, 8}), HasSubstr("the heads of k and v are 4 and 2"));
  EXPECT_THAT(error(x, {2, 3, 7, 8}, {2, 3, 7, 8}),
              HasSubstr("the 4 heads of q do not divide among 3"));
  EXPECT_THAT(error({3, 4, 7, 8}, x, x),
              AllOf(HasSubstr("[3, 4, 7, 8]"), HasSubstr("the batch axes do not broadcast")));
  EXPECT_THAT(error({8}, x, x), HasSubstr("each needs an axis of length and one of depth"));
  EXPECT_THAT(error(x, x, x, {.mask = empty({7, 6})}),
              HasSubstr("a mask of shape [7, 6] does not broadcast to the scores, [2, 4, 7, 7]"));
  EXPECT_THAT(error(x, x, x, {.mask = empty({7, 7}, int32)}),
              HasSubstr("bool or a float, got i32"));
  EXPECT_THAT(error(x, x, x, {.dropout = 0.1}), HasSubstr("dropout of 0.1 needs a key"));
  EXPECT_THAT(error(x, x, x, {.dropout = 2}), HasSubstr("from 0 to 1, got 2"));
}

}  // namespace
}  // namespace jit::test
