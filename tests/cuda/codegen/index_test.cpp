// Static sizes count in 32 bits where they can, and in 64 where they must.

#include "cuda/codegen/lower.h"
#include "cuda/poly.h"
#include "frontends/cpp/access.h"
#include "runtime/executable.h"
#include "support/support.h"

namespace jit::test {
namespace {

using codegen::cuda::Gpu;
using testing::Not;

const auto kIsNarrow = HasSubstr(" = (u32)");
const auto kIsWide = AllOf(HasSubstr(" = (u64)"), Not(kIsNarrow), Not(HasSubstr("i32(")));

constexpr std::int64_t kTwoToThe31 = std::int64_t{1} << 31;

std::string source_of_poly(std::int64_t count) {
  return poly().compile(Spec{float32, {count}}, "sm_90").dump(Stage::source);
}

TEST(Index, WidensPastTheLargestInt) {
  EXPECT_THAT(source_of_poly(kTwoToThe31 - 1), kIsNarrow);
  EXPECT_THAT(source_of_poly(kTwoToThe31 + 5), AllOf(kIsWide, HasSubstr("(u64)2147483653")));
}

TEST(Index, WidensForAFewElementsFarApart) {
  const auto f = trace([](Tensor x) { return sqrt(x[Slice{{}, {}, kTwoToThe31}]); });
  EXPECT_THAT(f.compile(Spec{float32, {2 * kTwoToThe31 + 5}}, "sm_90").dump(Stage::source),
              kIsWide);
}

TEST(Index, WidensForOffsetsFarBelowZero) {
  const auto f = trace([](Tensor x) { return pad(x[Slice{{}, {}, 1 << 20}], {{4096, 0}}); });
  EXPECT_THAT(f.compile(Spec{float32, {1 << 22}}, "sm_90").dump(Stage::source), kIsWide);
}

/// Runs `body` on the GPU in 64 bits, however small `x` is, and compares it with the usual code.
void expect_same_when_wide(Tensor (*body)(const Tensor&), const Tensor& x) {
  const Program usual = trace(body).compile(x, Target(default_device()));
  EXPECT_THAT(usual.dump(Stage::source), kIsNarrow);

  const Gpu gpu{.architecture = cuda_architecture(Target(default_device())),
                .narrow_index_limit = 16};
  auto [plan, kernels] = lower(usual, gpu);
  plan.target = Target(default_device()).name();
  const auto units = emit_units(*make_generator(gpu), kernels, 1);
  EXPECT_THAT(units.at(0)->source(), kIsWide);
  compile_units(units, plan);

  const runtime::Executable wide(std::make_shared<Plan>(plan), runtime::backend_for(x.device()));
  const std::array inputs{&detail::array_of(x)};
  std::array<runtime::Array, 1> outputs;
  wide.run(std::get<runtime::Binding>(runtime::bind(wide.plan(), inputs)), inputs, outputs,
           std::make_shared<runtime::Timings>(), runtime::Clock::now());
  EXPECT_EQ(floats(detail::Access::make(outputs[0])), floats(usual(x)[0]));
}

TEST(WideIndex, CoversPacksAndATail) {
  expect_same_when_wide([](const Tensor& x) { return x + x * x; }, counting({2051}));
}

TEST(WideIndex, FollowsBroadcastsReversalsAndRanges) {
  const auto body = [](const Tensor& x) { return x[Slice{{}, {}, -1}] * x[3] + arange(40); };
  expect_same_when_wide(body, counting({30, 40}));
}

TEST(WideIndex, FollowsRowsColumnsTilesAndPads) {
  const Tensor x = counting({30, 40});
  expect_same_when_wide([](const Tensor& t) { return t - t.max(1, true); }, x);
  expect_same_when_wide([](const Tensor& t) { return cumulative_sum(t, 0); }, x);
  expect_same_when_wide([](const Tensor& t) { return pad(matrix_transpose(t), 2); }, x);
}

TEST(WideIndex, FollowsStepsOnThreeAxes) {
  const auto body = [](const Tensor& x) {
    return sqrt(x[{Slice{1}, Slice{0, {}, 2}, Slice{{}, {}, -3}}]);
  };
  expect_same_when_wide(body, counting({5, 7, 11}));
}

}  // namespace
}  // namespace jit::test
