// Several GPUs, and GPUs of each kind.

#include <fmt/core.h>

#include "cuda/client.h"
#include "cuda/poly.h"
#include "cuda/simulated/fixture.h"

namespace jit::test {
namespace {

using TwoGpus = Simulated;

const Device kFirst = Device::cuda(0);
const Device kSecond = Device::cuda(1);

TEST_F(TwoGpus, RunOneFunctionAndPassResults) {
  const auto f = poly();
  const Tensor y = f(f(tensor(ramp(8), {8}, kFirst)).to(kSecond));
  EXPECT_EQ(y.device(), kSecond);
  EXPECT_EQ(floats(y), poly_of(poly_of(ramp(8))));
  EXPECT_THAT(f.report().recompile_reasons, ElementsAre("the device is cuda:1, not cuda:0"));
  EXPECT_EQ(f.report().cache, "disk") << "equal GPUs share their code";
}

TEST_F(TwoGpus, RunOneProgramWithItsCaptures) {
  const Tensor offsets = tensor(ramp(8), {8}, kFirst);
  const auto f = trace([&](Tensor x) { return x + offsets; });
  const Program program = f.compile(Spec{float32, {8}}, "sm_90");
  for (const Device device : {kFirst, kSecond}) {
    const Tensor y = program(tensor(Floats(8, 2), {8}, device))[0];
    EXPECT_EQ(y.device(), device);
    EXPECT_EQ(floats(y), ramp(8, 2));
  }
}

TEST_F(TwoGpus, DoNotMix) {
  const Tensor a = tensor(ramp(8), {8}, kFirst);
  const Tensor b = a.to(kSecond);
  const auto f = trace([](Tensor p, Tensor q) { return p + q; });
  EXPECT_THAT(error_of([&] { f(a, b); }), FailsHere("is on cuda:1, and the rest on cuda:0"));
  EXPECT_THAT(error_of([&] { f.call_into(b, a, a); }), FailsHere("output 0 is on cuda:1"));
  const std::string cause = "the pointer is to cuda:1, not cuda:0";
  EXPECT_THAT(error_of([&] { from_blob(b.data(), float32, {8}, {}, kFirst); }), FailsHere(cause));
}

TEST_F(TwoGpus, EachHaveTheirOwnScope) {
  const auto f = poly();
  const PrimaryContext first(0);
  const Stream on_first;
  const StreamScope outer(on_first.handle(), kFirst);
  Tensor y;
  {
    const PrimaryContext second(1);
    const Stream on_second;
    const std::string cause = "the stream does not belong";
    EXPECT_THAT(error_of([&] { const StreamScope wrong(on_second.handle()); }), FailsHere(cause));

    const StreamScope inner(on_second.handle(), kSecond);
    y = f(tensor(ramp(8), {8}, kFirst));
    const Tensor z = f(tensor(ramp(8, 1), {8}, kSecond));
    EXPECT_EQ(on_second.read(z.data(), 8), poly_of(ramp(8, 1)));
  }
  EXPECT_EQ(on_first.read(y.data(), 8), poly_of(ramp(8)));
}

TEST_F(TwoGpus, HaveNoThird) {
  const std::string cause = "cannot use cuda:2: the last GPU is cuda:1";
  EXPECT_THAT(error_of([] { empty({1}, float32, Device::cuda(2)); }), FailsHere(cause));
}

TEST(Architecture, EachGetsCodeThatItRuns) {
  if (rerun_with("FUSEJIT_SIM_DEVICES=75,80,86,90,120,122,990")) return;
  const auto f = trace([](Tensor x) { return (x * x).astype(bfloat16).astype(float16); });
  // NVRTC knows neither of the last two: one takes its family's CUBIN, and the other PTX.
  for (int index = 0; const int built_for : {75, 80, 86, 90, 120, 121, 0}) {
    const Tensor x = tensor({1.5F, 17.0F, 19.0F, 256.0F}, {4}, Device::cuda(index++));
    EXPECT_THAT(floats(f(x)), ElementsAre(2.25, 288, 360, INFINITY));
    const std::string log = f.dump(Stage::assembly);
    EXPECT_EQ(count(log, "Compiling entry function"), built_for == 0 ? 0 : 1);
    EXPECT_EQ(count(log, fmt::format("for 'sm_{}'", built_for)), built_for == 0 ? 0 : 1);
  }
}

TEST(Architecture, DecidesWhichProgramsRun) {
  if (rerun_with("FUSEJIT_SIM_DEVICES=80,86,90")) return;
  const auto on = [](int index) { return tensor(ramp(8), {8}, Device::cuda(index)); };
  const Program for_80 = poly().compile(Spec{float32, {8}}, "sm_80");
  const Program for_86 = poly().compile(Spec{float32, {8}}, "sm_86");
  EXPECT_EQ(floats(for_80(on(1))[0]), poly_of(ramp(8)));
  EXPECT_THAT(error_of([&] { for_86(on(0)); }), FailsHere("sm_86 cannot run on cuda:0"));
  EXPECT_THAT(error_of([&] { for_80(on(2)); }), FailsHere("sm_80 cannot run on cuda:2"));
}

TEST(Architecture, ThatIsTooOldYieldsToTheNextGpu) {
  if (rerun_with("FUSEJIT_SIM_DEVICES=70,80 FUSEJIT_DEVICE=")) return;
  const Warnings warnings;
  EXPECT_EQ(default_device(), Device::cuda(1));
  EXPECT_THAT(warnings.seen(), testing::IsEmpty());
}

TEST(GridLimit, IsCoveredByStriding) {
  if (rerun_with("FUSEJIT_SIM_MAX_GRID=2")) return;
  constexpr int length = 5 * 1024 + 3;
  const auto sim = fusejit::sim::Control::find().value();
  const Tensor whole = counting({length + 1});
  for (const auto& f : {poly(), poly({.symbolic_axes = {{0, 0}}})}) {
    for (const int first : {0, 1}) {  // in packs, and singly
      sim.reset_counters();
      EXPECT_EQ(floats(f(whole[Slice{first, first + length}])), poly_of(ramp(length, first)));
      EXPECT_EQ(sim.counters().bytes_written, 4 * length);
    }
  }
}

}  // namespace
}  // namespace jit::test
