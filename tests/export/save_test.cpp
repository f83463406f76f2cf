#include <fmt/format.h>

#include "support/support.h"

namespace jit::test {
namespace {

struct State {
  Tensor weights;
  optim::AdamState<Tensor> adam;
};
JIT_STRUCT(State, weights, adam)

std::vector<std::string> names_of(const std::vector<Program::Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Program::Port::name);
  return names;
}

TEST(Save, TheFileHoldsTheWeightsAndServesEverySize) {
  const TempDir dir;
  const Tensor weights = counting({5, 3});
  const auto f = trace([=](Tensor x) { return nn::relu(matmul(x, tanh(weights)) - 9); });
  f.compile(Spec{float32, {"batch", 5}}, default_device()).save(dir / "f");

  const Program loaded = load(dir / "f");
  for (const int batch : {4, 1, 0, 37}) {
    const Tensor x = counting({batch, 5});
    EXPECT_EQ(floats(loaded(x)[0]), floats(f(x))) << batch;
  }
  EXPECT_EQ(loaded.inputs()[0].shape[0].name, "batch");
  EXPECT_EQ(loaded.outputs()[0].shape[1].size, 3);
  EXPECT_EQ(loaded.report().phases_ms.backend, 0);
  EXPECT_THAT(error_of([&] { loaded(counting({2, 4})); }),
              FailsHere("arg0 has size 4 on axis 1, not 5"));
}

TEST(Save, ATrainingStepGoesOnWithTheSameBits) {
  const TempDir dir;
  const auto step = trace(
      [](const State& state, Tensor x, Tensor rate) {
        const auto [loss, grads] =
            value_and_grad([&](Tensor w) { return mean(square(matmul(x, w) - 1)); })(state.weights);
        const auto [weights, adam] =
            optim::Adam{.rate = rate}.update(state.weights, grads, state.adam);
        return std::pair(State{weights, adam}, loss);
      },
      {.donate = {0}});
  const Tensor x = counting({6, 4}) / 20;
  State state{counting({4, 2}) / 9, optim::Adam().init(counting({4, 2}))};
  state = step(state, x, 0.1).first;
  step.save(dir / "step");

  const Program loaded = load(dir / "step");
  EXPECT_EQ(names_of(loaded.inputs()).front(), "arg0.weights");
  EXPECT_EQ(names_of(loaded.outputs()).front(), "output[0].weights");
  EXPECT_EQ(names_of(loaded.outputs()).back(), "output[1]");
  std::vector<Tensor> flat = tree_leaves(tree_map([](const Tensor& t) { return t.copy(); }, state));
  const void* memory = flat[0].data();
  for (const double rate : {0.1, 0.01, 0.3}) {
    state = step(state, x, rate).first;
    flat.insert(flat.end(), {x, rate});
    flat = loaded.call(std::move(flat));
    flat.pop_back();
  }
  EXPECT_EQ(floats(flat[0]), floats(state.weights));
  EXPECT_EQ(flat[0].data(), memory);
}

TEST(Save, ASignatureThatWasTracedOnAViewTakesDenseTensors) {
  const TempDir dir;
  const auto f = trace([](Tensor x) { return x * 2; });
  f(matrix_transpose(counting({3, 2})));
  f.save(dir / "f");
  EXPECT_THAT(floats(load(dir / "f")(counting({2, 3}))[0]), ElementsAre(0, 2, 4, 6, 8, 10));
}

TEST(Save, OneFileServesTheCpuAndTheDefaultDevice) {
  const TempDir dir;
  const Tensor shift = counting({3});
  const auto f = trace([=](Tensor x) { return x + shift; });
  f(shift);
  f.save(dir / "f", {"windows-x86-64", "aarch64", "cpu", default_device(), "x86-64"});
  const Program loaded = load(dir / "f");
  for (const Device device : {default_device(), Device::cpu()}) {
    const Tensor y = loaded(shift.to(device))[0];
    EXPECT_EQ(y.device(), device);
    EXPECT_THAT(floats(y), ElementsAre(0, 2, 4));
  }

  loaded.save(dir / "less", {"x86-64"});
  EXPECT_THAT(load(dir / "less").dump(Stage::plan), HasSubstr("plan for x86-64\n"));
  EXPECT_THAT(error_of([&] { load(dir / "less").save(dir / "more", {"aarch64"}); }),
              FailsHere("has no code for aarch64"));
  EXPECT_THAT(error_of([&] { loaded.explain(); }), HasSubstr("holds no graph"));
}

TEST(Save, CodeForAnOlderGpuRunsThroughItsPtx) {
  const TempDir dir;
  const auto f = trace([](Tensor x) { return nn::relu(matmul(x, x) - 5) + 1; });
  f.compile(Spec{float32, {2, 2}}, Target::cpu()).save(dir / "f", {on_cuda() ? "sm_75" : "x86-64"});
  EXPECT_THAT(floats(load(dir / "f")(counting({2, 2}))[0]), ElementsAre(1, 1, 2, 7));
}

TEST(Save, AProgramForAnotherMachineSaysWhyItDoesNotRun) {
  const TempDir dir;
  const auto f = trace([](Tensor x) { return -x; });
  f.compile(Spec{float32, {2}}, "aarch64").save(dir / "f", {"aarch64", "windows-x86-64"});
  EXPECT_THAT(error_of([&] { load(dir / "f"); }),
              AllOf(HasSubstr("aarch64 (it is for AArch64, and this processor is x86-64)"),
                    HasSubstr("windows-x86-64 (it is for Windows, and this is Linux)")));
}

TEST(Save, ABadIndexCitesItsLineWithoutTheFolder) {
  const TempDir dir;
  const auto f = trace([](Tensor x, Tensor i) { return take(x, i); });
  const std::string cited = fmt::format("(at save_test.cpp:{})", __LINE__ - 1);
  f.compile(Spec{float32, {4}}, Spec{int32, {1}}, default_device()).save(dir / "f");
  const Tensor bad = tensor(std::vector{7});
  EXPECT_THAT(error_of([&] { load(dir / "f")(counting({4}), bad)[0].wait(); }),
              AllOf(HasSubstr("index 7 is out of range"), HasSubstr(cited)));
}

TEST(Save, AFailureLeavesTheOldFile) {
  const TempDir dir;
  const auto f = trace([](Tensor x) { return x + 1; });
  EXPECT_THAT(error_of([&] { f.save(dir / "f"); }), FailsHere("has not been called yet"));
  f(counting({2}));
  f.save(dir / "f");
  EXPECT_THAT(error_of([&] { f.save(dir / "f", {"x86-64-v9"}); }), HasSubstr("unknown target"));
  EXPECT_THAT(error_of([&] { f.save(dir / "absent/f"); }), FailsHere("cannot write"));
  EXPECT_THAT(floats(load(dir / "f")(counting({2}))[0]), ElementsAre(1, 2));
}

}  // namespace
}  // namespace jit::test

using namespace jit;

static int load(const std::string& /*name*/) { return 7; }

TEST(Load, AUsersOwnFunctionOfThatNameStillWins) { EXPECT_EQ(load("data"), 7); }
