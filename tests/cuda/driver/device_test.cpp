// The GPU beside the CPU: transfers, mix-ups, and timing on the device.

#include "cuda/poly.h"
#include "support/support.h"

namespace jit::test {
namespace {

const Device kCpu = Device::cpu();
const Device kGpu = Device::cuda();

TEST(Transfer, GoesThereAndBack) {
  for (const int count : {0, 1, 1 << 20}) {  // the driver stages large copies in pieces
    const Tensor there = tensor(ramp(count), {count}, kCpu).to(kGpu);
    EXPECT_EQ(there.device(), kGpu);
    const Tensor back = there.to(kCpu);
    EXPECT_EQ(back.device(), kCpu);
    EXPECT_EQ(floats(back), ramp(count));
  }
}

TEST(Transfer, WaitsForTheValue) {
  const auto f = poly();
  EXPECT_EQ(floats(f(counting({8})).to(kCpu)), poly_of(ramp(8)));
}

TEST(Transfer, GathersViews) {
  const Slice backwards{{}, {}, -2};
  EXPECT_THAT(floats(tensor(ramp(6), {6}, kCpu)[backwards].to(kGpu)), ElementsAre(5, 3, 1));
  EXPECT_THAT(floats(tensor(ramp(6), {6}, kGpu)[backwards].to(kCpu)), ElementsAre(5, 3, 1));
}

TEST(Transfer, IsDoneWithTheHostsMemoryOnReturn) {
  std::vector<float> host = ramp(8);
  const Tensor x = from_blob(host.data(), float32, {8}).to(kGpu);
  std::ranges::fill(host, -1);
  EXPECT_EQ(floats(x), ramp(8));
}

TEST(Transfer, ToTheSameDeviceCopiesNothing) {
  const Tensor x = counting({8});
  EXPECT_EQ(x.to(kGpu).data(), x.data());
}

class MixedDevices : public testing::Test {
 protected:
  const Tensor on_cpu = tensor(ramp(8), {8}, kCpu);
  const Tensor on_gpu = tensor(ramp(8), {8}, kGpu);
};

TEST_F(MixedDevices, AmongArguments) {
  const auto f = trace([](Tensor a, Tensor b) { return a - b; });
  const std::string cause = "mixed devices: arg1 is on cpu, and the rest on cuda:0";
  EXPECT_THAT(error_of([&] { f(on_gpu, on_cpu); }), FailsHere(cause));
  EXPECT_THAT(error_of([&] { on_cpu + on_gpu; }), FailsHere("mixed devices"));
  EXPECT_EQ(floats(f(on_gpu, on_cpu.to(kGpu))), std::vector<float>(8));
}

TEST_F(MixedDevices, InACapture) {
  const auto f = trace([&](Tensor a) { return a - on_cpu; });
  EXPECT_THAT(error_of([&] { f(on_gpu); }), AllOf(HasSubstr("mixed devices"), HasSubstr(line(-1))));
  EXPECT_EQ(floats(f(on_cpu)), std::vector<float>(8));
}

TEST_F(MixedDevices, InAnOutput) {
  const auto f = poly();
  const std::string cause = "mixed devices: output 0 is on cpu, the call on cuda:0";
  EXPECT_THAT(error_of([&] { f.call_into(on_cpu, on_gpu); }), FailsHere(cause));
  EXPECT_EQ(floats(on_cpu), ramp(8));
}

TEST_F(MixedDevices, InSeparateCallsEachGetTheirCode) {
  const auto f = poly();
  for (const Tensor& x : {on_gpu, on_cpu, on_gpu}) {
    const Tensor y = f(x);
    EXPECT_EQ(y.device(), x.device());
    EXPECT_EQ(floats(y), poly_of(ramp(8)));
  }
  EXPECT_THAT(f.report().recompile_reasons, ElementsAre("the device is cpu, not cuda:0"));
}

TEST(AheadOfTime, RefusesCodeForAnotherArchitecture) {
  const Tensor x = counting({8});
  const std::string other = Target(default_device()) == Target("sm_75") ? "sm_90" : "sm_75";
  const Program program = poly().compile(Spec{float32, {8}}, other);
  const std::string cause = "code compiled for " + other + " cannot run on cuda:0, which is " +
                            Target(default_device()).name();
  EXPECT_THAT(error_of([&] { program(x); }), FailsHere(cause));
}

TEST(AheadOfTime, RefusesCodeForTheCpu) {
  const Tensor x = counting({8});
  const Program program = poly().compile(Spec{float32, {8}}, "x86-64");
  EXPECT_THAT(error_of([&] { program(x); }), FailsHere("compiled for x86-64 cannot run on cuda:0"));
}

TEST(StepTimes, CountEveryStepHoweverFarTheHostRunsAhead) {
  constexpr int steps = 1300;  // at most 256 are pending, and past 1,024 not all are timed
  const auto up = trace([](Tensor x) { return x + 3; });
  const auto down = trace([](Tensor x) { return x - 2; });
  Tensor x = counting({8});
  for (int step = 0; step < steps; ++step) x = down(up(x));

  for (const Report& report : {up.report(), down.report()}) {
    EXPECT_EQ(report.steps.step_ms.count, steps - 1);
    EXPECT_GT(report.steps.first_step_ms, 0);
    EXPECT_GT(report.steps.step_ms.median, 0);
  }
  EXPECT_EQ(floats(x), ramp(8, steps));
}

TEST(StepTimes, ThatArePendingDoNotOutliveAReset) {
  const auto f = poly();
  const Tensor x = counting({8});
  for (int step = 0; step < 5; ++step) f(x);
  f.reset_report();
  for (int step = 0; step < 3; ++step) f(x);
  EXPECT_EQ(f.report().steps.step_ms.count, 3);
}

}  // namespace
}  // namespace jit::test
