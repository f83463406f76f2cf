#include "support/support.h"

namespace jit::test {
namespace {

TEST(CpuOnlyBuild, RunsOnTheCpuAndSaysWhyNotOnCuda) {
  const auto f = trace([](Tensor x) { return x * 2; });
  EXPECT_THAT(floats(f(counting({2}))), ElementsAre(0, 2));
  EXPECT_THAT(error_of([] { ones({1}).to(Device::cuda()); }), FailsHere("for the CPU only"));
  EXPECT_THAT(error_of([&] { f.compile(ones({1}), "sm_90"); }), FailsHere("for the CPU only"));
}

}  // namespace
}  // namespace jit::test
